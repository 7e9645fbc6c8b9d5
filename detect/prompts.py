"""What the untrained scorer looks for: the benchmarks' kinds of anomaly, and ordinary scenes to weigh them against."""

TEMPLATES = ("{}", "cctv footage of {}", "a security camera shows {}", "a blurry video frame of {}")
"""Each description is the mean of these wordings."""

ANOMALIES = (
    "people fighting",
    "a man punching another person",
    "a person kicking someone on the ground",
    "people wrestling and pushing each other",
    "a violent assault",
    "a person being abused",
    "police officers arresting a person",
    "an armed robbery",
    "a person shooting a gun",
    "a burglar breaking in",
    "a thief stealing",
    "a person shoplifting",
    "a person vandalising property",
    "a person setting a fire",
    "fire and flames",
    "an explosion with smoke",
    "a car crash",
    "a vehicle hitting a person",
    "a riot",
    "people running away in panic",
    "a person who has fallen to the ground",
)

NORMAL_SCENES = (
    "people walking calmly",
    "a person walking alone",
    "people standing and talking",
    "people sitting quietly",
    "people waiting in line",
    "people at work",
    "customers shopping in a store",
    "a cashier serving a customer",
    "people eating in a restaurant",
    "a calm crowd",
    "ordinary traffic on a road",
    "parked cars",
    "a quiet street",
    "a quiet street at night",
    "an empty room",
    "an empty corridor",
    "the entrance of a building",
    "a quiet yard outside a house",
    "a petrol station",
    "a black screen",
    "a title screen with text and a logo",
)
