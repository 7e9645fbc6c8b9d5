"""Networks that turn crops into features, and where their weights come from."""
