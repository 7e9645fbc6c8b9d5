// Search by words, or by the moment on the screen.
import { address, get, turns } from "api";
import { button, fill, html } from "common";

const LEAD_SECONDS = 1;

export class Search {
  #turn = turns();

  constructor(stage, onplay) {
    const panel = document.querySelector("#search");
    Object.assign(this, { stage, onplay, list: panel.querySelector("ol"), status: panel.querySelector("p") });
    panel.querySelector("form").onsubmit = (submit) => {
      submit.preventDefault();
      const text = panel.querySelector("input").value;
      this.#find(`“${text}”`, get("search", { text }));
    };
  }

  // An event is meant as a whole, though its lead-in is what plays.
  like() {
    const { key, lanes, player } = this.stage;
    const { start, end } = player.moment?.event ?? {};
    if (!lanes.has(key)) return fill(this.status, "Play a moment first.");
    const at = player.position < start || player.position > end ? (start + end) / 2 : player.position;
    this.#find(`${lanes.get(key).camera}, ${this.stage.label(lanes.get(key), at)}`, get("like", { lane: key, at }));
  }

  async #find(what, answer) {
    const isLatest = this.#turn();
    fill(this.status, "Searching…");
    fill(this.list);
    try {
      const [hits] = await Promise.all([answer, this.stage.refresh()]);
      if (!isLatest()) return;
      fill(
        this.status,
        hits.length ? `The moments most like ${what}, whether or not any is a match.` : "There is no other footage.",
      );
      fill(
        this.list,
        hits.filter((hit) => this.stage.lanes.has(hit.lane)).map((hit) => this.#rowOf(hit)),
      );
    } catch (error) {
      if (isLatest()) fill(this.status, error.message);
    }
  }

  #rowOf({ lane: key, at, from, score, is_recorded }) {
    const lane = this.stage.lanes.get(key);
    const row = button(
      [
        is_recorded
          ? html("img", { loading: "lazy", alt: "", src: address("picture", { lane: key, at: at + 0.25 }) })
          : html("span", { class: "blank" }),
        html(
          "span",
          {},
          html(
            "span",
            { class: "first" },
            html("b", {}, lane.camera),
            html("span", { class: "note", title: "Likeness" }, score.toFixed(2)),
          ),
          html("span", { class: "note" }, this.stage.label(lane, at)),
          !is_recorded && html("span", { class: "note" }, "No recording"),
        ),
      ],
      () => {
        for (const other of this.list.querySelectorAll(".event")) other.setAttribute("aria-current", other === row);
        this.onplay();
        this.stage.showMoment(lane, Math.max(at - LEAD_SECONDS, from + 1e-3));
      },
      { class: "event" },
    );
    return html("li", {}, row);
  }
}
