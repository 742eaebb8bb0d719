"""Seeded random Tengo programs that end, and that keep clear of the ways in which culvert differs
from the reference on purpose: map order, int == float, and arrays that share spare room."""

import random
import re
from dataclasses import dataclass

IMPORTS = "".join(
    f'{name} := import("{name}")\n'
    for name in ("text", "math", "times", "json", "base64", "hex", "enum")
)
# In a form, <T> is an expression of type T: int, float, string, bool, char, array of ints, map of
# ints, time, or any (X). The types in lower case are only ever literals.
LITERALS = {
    "I": [
        "0",
        "1",
        "2",
        "3",
        "7",
        "10",
        "63",
        "64",
        "97",
        "255",
        "(-1)",
        "(-5)",
        "0x7fffffff",
        "9223372036854775807",
        "1_000",
    ],
    "F": ["0.0", "0.5", "1.0", "2.675", "(-3.25)", "1e3", "1e21", "1e-7", "123456.789"],
    "S": [
        *[
            r'""',
            r'"a"',
            r'"ab"',
            r'"a,b,,c"',
            r'"añb世"',
            r'"Hello"',
            r'"42"',
            r'"-7"',
            r'"1.5e3"',
            r'"\t\"\x01"',
            r'"\xff"',
        ],
        '" x y "',
    ],
    "B": ["true", "false"],
    "C": ["'a'", "'é'", "'0'", r"'\n'", "'世'"],
    "A": ["[]", "[1]", "[3, 1, 2]", "range(0, 5)", "range(9, 0, 4)"],
    "M": ["{}", "{a: 1}", "{a: 1, b: 2, a: 3}"],
    "T": ["time(0)", "times.date(2024, 2, 29, 13, 5, 9, 120000000)"],
    "n": list("01234"),
    "k": ["a", "b", "c"],
    "o": ["+", "-", "*", "&", "|", "^", "&^", "<<", ">>"],
    "c": ["<", "<=", ">", ">=", "==", "!="],
    "l": ["<", "<=", ">", ">="],
    "v": [
        "v",
        "d",
        "s",
        "q",
        "x",
        "X",
        "t",
        "f",
        "e",
        "g",
        "c",
        "U",
        "b",
        "o",
        "5d",
        "-6s",
        "06.2f",
        "+d",
        ".2s",
        "#o",
        "8v",
        "T",
    ],
    "r": ['"[a-z]+"', "`(\\d)(\\d*)`", '","', '"^"', '"l*"', '"(?i)H."'],
    "u": ['"a1 b22"', '"añb世"', '""', '"Hello, all"'],
    "y": [f"times.format_{name}" for name in ("rfc3339_nano", "rfc1123z", "kitchen", "ansic")],
}
FORMS = {
    "I": """(<I> <o> <I>); (<I> <o> <I> <o> <I>); (<I> / (<I> | 1)); (<I> % (<I> | 1)); (-<I>);
        (^<I>); (<B> ? <I> : <I>); (<I> && <I>); (<I> || <I>); len(<S>); len(<A>); len(<M>);
        (<A>[<n>] || 0); (<M>.<k> || 0); (<M>[<S>] || <I>); int(<S>, <I>); int(<C>); int(<B>);
        error(<I>).value; text.index(<S>, <S>); text.last_index_any(<S>, <S>); text.count(<S>, <S>);
        text.compare(<S>, <S>); (bytes(<S>)[<n>] || 0); times.time_weekday(<T>); (<T> - <T>);
        func(x, ...r) { return x + len(r) }(<I>, <A>...); math.ilogb(<F>);
        func(x) { return func(y) { x += y\n return x } }(<I>)(<I>)""",
    "F": """(<F> + <F>); (<F> - <I>); (<I> * <F>); (<F> / <F>); (-<F>); float(<I>); float(<S>, <F>);
        math.floor(<F>); math.sqrt(<F>); math.max(<F>, <I>); math.min(<F>, <F>); math.dim(<F>, <F>);
        math.mod(<F>, <F>); (<F> || <F>); times.duration_hours(<I>)""",
    "S": """(<S> + <S>); (<S> + <X>); <S>[:<n>]; <S>[-1:<n>]; string(<X>, "none"); type_name(<X>);
        format("%<v>|%<v>", <X>, <X>); format("%<v>", <X>, <X>); text.to_upper(<S>);
        text.title(<S>);
        text.trim(<S>, <S>); text.trim_space(<S>); text.trim_suffix(<S>, <S>); text.quote(<S>);
        text.replace(<S>, <S>, <S>, <n> - 1); text.repeat(<S>, <n>); text.join(<A>, <S>);
        text.pad_left(<S>, <n>, "*"); text.pad_right(<S>, 4, "xy"); text.pad_left(<S>, 6, "xyz");
        text.substr(<S>, 0, <n>); text.format_int(<I>, 16); text.format_float(<F>, "e", <n>, 64);
        text.re_replace(<r>, <u>, "[$1]"); hex.encode(<S>); base64.raw_url_encode(<S>);
        string(json.encode([<I>, <u>, <C>, <A>])); times.time_format(<T>, <y>);
        string(json.indent(json.encode([<A>, {k: <A>}]), "", <u>)); times.duration_string(<I>)""",
    "B": """(<I> <c> <I>); (<F> <c> <F>); (<I> <l> <F>); (<S> <c> <S>); (<C> <c> <C>);
        (<C> <l> <I>);
        (<T> <c> <T>); (<A> == <A>); (<M> != <M>); (<S> == <X>); (!<X>); (<B> && <B>); (<B> || <B>);
        (<B> && <B> || <B>); is_iterable(<X>); text.has_prefix(<S>, <S>); text.re_match(<r>, <u>);
        text.equal_fold(<S>, <S>); enum.any(<A>, func(_, x) { return x > <n> })""",
    "C": "(<C> + <n>); (<C> - <C>); char(<I> & 0xfff); (<S>[<n>] || 'z')",
    "A": """[<I>, <I>]; [<I>, <I>, <I>]; (copy(<A>) + <A>); append(copy(<A>), <I>); <A>[:<n>];
        append(copy(<A>), 0, <A>...); copy(immutable(<A>)); json.decode(json.encode(<A>));
        enum.map(<A>, func(i, x) { return i * x }); enum.filter(<A>, enum.value);
        splice(copy(<A>), 0, <n>)""",
    "M": "{<k>: <I>, <k>: <I>}; copy(<M>); json.decode(json.encode(<M>)); (<M> || {c: <I>})",
    "T": "(<T> + <I> % times.hour); times.add_date(<T>, <n>, <n>, -<n>); times.to_utc(<T>)",
    "X": """<I>; <F>; <S>; <B>; <C>; <A>; <T>; undefined; error(<S>); {k: <X>}; [<X>, <X>];
        bytes(<S>); immutable(<A>); text.split(<S>, <S>); text.split_after_n(<S>, <S>, <n>);
        text.fields(<S>); text.atoi(<S>); text.re_split(<r>, <u>); enum.chunk(<A>, <n>); len;
        text.re_find(<r>, <u>, -1)[<n>][0].text; (<X> || <X>); (<X> ? <X> : <X>)""",
}
# Most of these stop the program, in both implementations.
RISKS = """(<X> - <X>); (<X> < <X>); <X>[<X>]; <X>[<X>:]; len(<X>); (<I> / <I>); <X>(); (-<X>);
    text.substr(<X>, <X>); math.sqrt(<X>); append(copy(<X>), 1); text.parse_int(<S>, 0, 8)"""
# Changes to the variable V.
CHANGES = {
    "I": "V <o>= <I>; V++; V--; V = <I> || V; V = <B> ? <I> && V : V + 1",
    "F": "V += <F>; V *= <I>",
    "S": 'V += <C>; V = (V + <S> + "é")[:150]',
    "A": """V = append(V, <I>); V += [<I>]; if V { V[0] = <I> }; if len(V) > 1 { V[1] <o>= <I> };
        splice(V, len(V) / 2, <n>, <I>); splice(V, 0, 1); V = V[:len(V) / 2]; V = V[len(V) / 2:]""",
    "M": """V.<k> = <I>; V[<I> & 31] = <I>; delete(V, "<k>"); delete(V, string(<I> & 31));
        V = {a: len(V), b: V.a || 0}; for i in range(0, 12) { V[i] = i }""",
}
# What is stored owns its items, and cannot grow without end.
KEPT = {"S": "<S>[:30]", "A": "copy(<A>)[:9]", "M": "copy(<M>)"}


@dataclass
class Variable:
    name: str
    type: str
    level: int  # of functions around it
    fixed: bool = False
    parameters: str | None = None  # their types, if it is a function that returns `type`


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.scope: list[Variable] = []
        self.names = 0
        self.returns = ""  # the types that the functions around here return
        self.in_loop = False

    def one_of(self, forms: str) -> str:
        return self.random.choice(forms.split(";")).strip()

    def fill(self, form: str, depth: int = 3) -> str:
        return re.sub(r"<([A-Za-z])>", lambda hole: self.expression(hole[1], depth), form)

    def kept(self, type: str, depth: int = 3) -> str:
        return self.fill(KEPT.get(type, f"<{type}>"), depth)

    def expression(self, type: str, depth: int) -> str:
        known = [v for v in self.scope if v.type == type and (v.parameters is None or depth > 0)]
        if type == "X" and depth <= 0:
            return self.expression(self.random.choice("IFSBCA"), 0)
        if type == "X" or (type in FORMS and depth > 0 and self.random.random() < 0.6):
            return self.fill(self.one_of(FORMS[type]), depth - 1)
        if not known or self.random.random() < 0.25:
            return self.random.choice(LITERALS[type])
        chosen = self.random.choice(known)
        if chosen.parameters is None:
            return chosen.name
        return f"{chosen.name}({', '.join(self.kept(t, depth - 1) for t in chosen.parameters)})"

    def declare(self, type: str, fixed: bool = False, parameters: str | None = None) -> str:
        self.names += 1
        self.scope.append(Variable(f"v{self.names}", type, len(self.returns), fixed, parameters))
        return self.scope[-1].name

    def block(self, depth: int, count: int) -> str:
        outer = list(self.scope)
        lines = [self.statement(depth) for _ in range(count)]
        lines += [self.show(v) for v in self.scope[len(outer) :] if v.parameters is None]
        self.scope = outer
        return "\n".join(lines)

    def show(self, variable: Variable) -> str:
        return f"emit({variable.name})" if variable.type == "M" else self.emit(variable.name)

    def emit(self, expression: str) -> str:
        return f"emit(text.quote(string([{expression}])))"

    def function(self, depth: int) -> str:
        outer, in_loop = list(self.scope), self.in_loop
        types = "".join(self.random.choices("IISAF", k=self.random.randrange(3)))
        result = self.random.choice("IIISFBA")
        self.returns, self.in_loop = self.returns + result, False
        names = ", ".join(self.declare(type) for type in types)
        body = f"{self.block(depth, 3)}\nreturn {self.kept(result)}"
        self.scope, self.returns, self.in_loop = outer, self.returns[:-1], in_loop
        return f"{self.declare(result, True, types)} := func({names}) {{\n{body}\n}}"

    def loop(self, depth: int) -> str:
        outer, in_loop = list(self.scope), self.in_loop
        over = self.random.choice("nAS")
        subject = self.kept(over, 1) + ("" if over == "n" else "[:4]")
        i = self.declare("I", fixed=over == "n")
        if over == "n":
            head = f"{i} := 0; {i} < {subject}; {i}++"
        else:
            head = f"{i}, {self.declare('I' if over == 'A' else 'C')} in {subject}"
        self.in_loop = True
        # Closures that outlive their turn show which variables the turns share.
        seen = self.random.choice([i, self.scope[-1].name])
        body = f"later = append(later[:9], func() {{ return {seen} }})\n{self.block(depth, 3)}"
        self.scope, self.in_loop = outer, in_loop
        return f"for {head} {{\n{body}\n}}"

    def change(self) -> str:
        # An array is changed only by its own function, so never in the middle of an expression.
        here = len(self.returns)
        free = [v for v in self.scope if not v.fixed and (v.type != "A" or v.level == here)]
        if not free:
            return self.emit(self.fill("<X>"))
        target = self.random.choice(free)
        if target.type in CHANGES and self.random.random() < 0.7:
            return self.fill(self.one_of(CHANGES[target.type]).replace("V", target.name), 2)
        return f"{target.name} = {self.kept(target.type)}"

    def statement(self, depth: int) -> str:
        roll = self.random.random()
        if roll < 0.25:
            type = self.random.choice("IIIFSSBCAAMT")
            value = self.kept(type)
            return f"{self.declare(type)} := {value}"
        if roll < 0.5:
            return self.change()
        if roll < 0.503:
            return self.emit(self.fill(self.one_of(RISKS), 1))
        if roll < 0.55 and (self.in_loop or self.returns):
            exits = ["break", "continue"] if self.in_loop else []
            exits += [f"return {self.kept(self.returns[-1])}"] if self.returns else []
            return f"if {self.fill('<B>')} {{ {self.random.choice(exits)} }}"
        if roll < 0.7 or depth == 0:
            return self.emit(self.fill("<X>", 4))
        if roll < 0.8:
            head = "if " + self.fill(self.one_of("<B>; (<X>); !(<B> || <I>)"))
            return f"{head} {{\n{self.block(depth - 1, 2)}\n}} else {{\n{self.block(0, 2)}\n}}"
        return self.loop(depth - 1) if roll < 0.9 else self.function(depth - 1)


def program(seed: int) -> str:
    writer = Writer(seed)
    ending = writer.emit("enum.map(later, func(_, f) { return f() })")
    return f"{IMPORTS}later := []\n{writer.block(3, 25)}\n{ending}\n"
