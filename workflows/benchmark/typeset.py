"""A table as Markdown and as LaTeX. Users' text stays text in both."""

import re
from collections.abc import Sequence

Cells = Sequence[str]

LATEX = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "<": "$<$", ">": "$>$", "|": "$|$", '"': "''"},
    **{"[": "{[}", "*": "{*}", "±": r"$\pm$", "–": "--", "−": "$-$"},
}
PLAIN = re.compile(r"[ -~À-ÏÑ-Ýß-ïñ-ýÿ]")
"""What pdfLaTeX sets with no package."""
LATEX_FILE = r"""% It compiles alone, and can be \input into a paper. It needs only graphicx.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\vadend{}\else
\documentclass{article}\usepackage{graphicx}\begin{document}\def\vadend{\end{document}}\fi
\begin{table}[htbp]
\centering
\caption{CAPTION}
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{ALIGNMENT}
\hline
HEADER
\hline
ROWS
\hline
\end{tabular}}
\end{table}
\vadend
"""


def as_markdown(title: str, header: Cells, rows: Sequence[Cells], notes: Cells, left: int) -> str:
    """The first `left` columns are words, and the rest figures."""

    def escaped(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~!]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))

    rule = ["---"] * left + ["---:"] * (len(header) - left)
    lines = [f"| {' | '.join(cells)} |" for cells in [map(escaped, header), rule, *(map(escaped, row) for row in rows)]]
    return "\n\n".join([f"**{escaped(title)}**", "\n".join(lines), *map(escaped, notes)]) + "\n"


def as_latex(title: str, header: Cells, rows: Sequence[Cells], notes: Cells, left: int) -> str:
    def escaped(text: str) -> str:
        return "".join(LATEX.get(c) or (c if PLAIN.match(c) else f"(U+{ord(c):04X})") for c in " ".join(text.split()))

    stacked = [
        r"\shortstack{" + escaped(name).replace(", ", r",\\") + "}" if ", " in name else escaped(name)
        for name in header
    ]
    parts = {
        "CAPTION": escaped(" ".join([f"{title}.", *notes])),
        "ALIGNMENT": "l" * left + "r" * (len(header) - left),
        "HEADER": " & ".join(stacked) + r" \\",
        "ROWS": "\n".join(" & ".join(map(escaped, row)) + r" \\" for row in rows),
    }
    return re.sub("|".join(parts), lambda match: parts[match[0]], LATEX_FILE)
