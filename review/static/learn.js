// Learning from the verdicts: its progress, its result on held-out ones, and the user's decision.
import { get, send } from "api";
import { button, counted, fill, html } from "common";

const POLL_MS = 250;

export class Learn {
  constructor(queue) {
    Object.assign(this, { queue, panel: document.querySelector("#learn") });
  }

  async open() {
    this.#show(await get("learning"));
  }

  #act = (action) => async () => this.#show(await send("POST", `learning/${action}`));

  #show(status) {
    const { right = 0, wrong = 0 } = this.queue.tally;
    const isBusy = status.state === "learning";
    const exported = html("div", { role: "status" });
    const asManifest = async () => {
      const { rows, path } = await send("POST", "manifest");
      fill(
        exported,
        html("p", { class: "note" }, `It lists ${counted(rows, "clip")}, for vad-extract and vad-train:`),
        html("code", {}, path),
      );
    };
    const none = right + wrong ? null : "";
    fill(
      this.panel,
      html(
        "p",
        {},
        right + wrong
          ? `You have called ${counted(right, "event")} right, and ${wrong.toLocaleString("en")} wrong.`
          : "Judge some events first.",
      ),
      html(
        "p",
        { class: "note" },
        "Ten verdicts are a good start, even if all say wrong. Nothing changes until you keep the result and use it.",
      ),
      html(
        "div",
        { class: "row" },
        button("Learn from my verdicts", this.#act("start"), {
          class: status.state === "learnt" ? null : "primary",
          disabled: isBusy ? "" : none,
        }),
        button("Export as a manifest", asManifest, { disabled: none }),
      ),
      exported,
      isBusy && [
        html("progress", { value: status.share }),
        html("p", { class: "note", role: "status" }, `${status.step}…`),
      ],
      status.error && html("p", { class: "warning" }, status.error),
      status.headline && this.#result(status),
    );
    clearTimeout(this.timer);
    if (isBusy) this.timer = setTimeout(() => this.open(), POLL_MS);
  }

  #result({ state, headline, outcome, rows, notes, run, commands }) {
    const row = (tag) => (cells) =>
      html(
        "tr",
        {},
        cells.map((cell) => html(tag, {}, cell)),
      );
    return html(
      "div",
      { role: "status" },
      html("p", { class: `outcome ${outcome}` }, headline),
      rows.length > 0 && html("table", {}, row("th")(["Held out", "Without", "With"]), rows.map(row("td"))),
      notes.map((note) => html("p", { class: "note" }, note)),
      state === "kept"
        ? [
            html("p", {}, `It is saved as ${run}. Use it like any run:`),
            ...commands.map((command) => html("code", {}, command)),
          ]
        : html(
            "div",
            { class: "row" },
            button("Keep it", this.#act("keep"), { class: outcome === "worse" ? null : "primary" }),
            button("Discard it", this.#act("discard"), { class: outcome === "worse" ? "primary" : null }),
          ),
    );
  }
}
