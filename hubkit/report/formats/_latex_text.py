"""Any text as LaTeX that compiles, what that needs, and how wide it comes out."""

import re
import unicodedata

from hubkit._core import printable

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_MATHS = {
    **{"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "±": r"\pm", "×": r"\times"},
    **{"↑": r"\uparrow", "↓": r"\downarrow", "→": r"\rightarrow", "←": r"\leftarrow", "−": "-"},
    **{"∞": r"\infty", "√": r"\surd", "∈": r"\in", "∑": r"\sum", "ℓ": r"\ell", "′": "'"},
    **{sign: f"^{digit}" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: f"_{digit}" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{
        sign: "\\" + (str.title if sign.isupper() else str.lower)(name.replace("MD", "MBD"))
        for sign, name in ((sign, unicodedata.name(sign).split()[-1]) for sign in _GREEK)
    },
}
_SIGNS = (
    {sign: rf"\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after \\ these would be its arguments
    | {sign: f"${formula}$" for sign, formula in _MATHS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)
# What pdfLaTeX reads from UTF-8 by itself, given the T1 encoding.
_KNOWN = re.compile("(?![ĦħĸĿŀŉŦŧſ])[ -~\xa0-\u017fȘșȚț–—‘’‚“”„†‡•…‰€™]")
_ABOVE = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c", "`'^~=u.\"rv", strict=True)
)
_BELOW = {"\u0323": "d", "\u0327": "c", "\u0331": "b"}
_HOOK, _HORN = "\u0309", "\u031b"
# Written out so that Vietnamese needs no language package, which small installations lack.
_COMMANDS = {
    r"\hubkitabove": r"[2]{\leavevmode\vbox{\offinterlineskip"
    r"\ialign{\hfil##\hfil\cr#1\cr\noalign{\kern-1.1ex}#2\cr}}}",
    r"\hubkitchar": r"[2]{\ifdefined\Umathcode#1\else[U+#2]\fi}",
}
_WIDTHS = {  # in Computer Modern, rounded up
    **dict.fromkeys(" ijl.,:;'!|[]", 0.33),
    **dict.fromkeys("-()frstI", 0.39),
    **dict.fromkeys("0123456789acegoz_/*", 0.5),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("MW", 1.03),
}


def for_latex(text: str) -> str:
    signs = unicodedata.normalize("NFC", printable(text))
    return re.sub("-(?=-)", "-{}", "".join(map(_spelt, signs)))


def preamble(latex: str) -> str:
    """A comment with the packages that `latex` needs, and the commands that it uses."""
    lines = [r"% Needs \usepackage{booktabs}."]
    if not latex.isascii():
        lines = [r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}."]
    if r"\hubkitchar" in latex:
        lines.append("% pdfLaTeX prints a character that it lacks as its number. For the character")
        lines.append("% itself use LuaLaTeX or XeLaTeX, with fontspec in place of fontenc.")
    used = {name: body for name, body in _COMMANDS.items() if name in latex}
    return "\n".join([*lines, *(rf"\providecommand{{{n}}}{body}" for n, body in used.items())])


def width_in_ems(text: str) -> float:
    letters = unicodedata.normalize("NFD", printable(text))
    width = sum(_WIDTHS.get(sign, 0.84) for sign in letters if not unicodedata.combining(sign))
    return width + 4 * for_latex(text).count(r"\hubkitchar")


def _spelt(sign: str) -> str:
    if sign in _SIGNS or _KNOWN.match(sign):
        return _SIGNS.get(sign, sign)
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if not (letter.isascii() and letter.isalpha() and {*marks} <= {*_ABOVE, *_BELOW, _HOOK, _HORN}):
        return rf"\protect\hubkitchar{{{sign}}}{{{ord(sign):04X}}}"
    above = [mark for mark in marks if mark in (*_ABOVE, _HOOK)]
    text = r"\i" if letter == "i" and above else letter
    for place, mark in enumerate(above):
        if mark == _HOOK:
            text = rf"\protect\hubkitabove{{\raise.25ex\hbox{{'}}}}{{{text}}}"
        elif place:
            text = rf"\protect\hubkitabove{{\{_ABOVE[mark]}{{}}}}{{{text}}}"
        else:
            text = rf"\{_ABOVE[mark]}{{{text}}}"
    for mark in marks:
        text = rf"\{_BELOW[mark]}{{{text}}}" if mark in _BELOW else text
    return text + (r"\kern-.17em{'}\kern-.08em{}" if _HORN in marks else "")
