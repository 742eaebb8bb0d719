"""Templates, through `culvert eval handlebars`."""

import random

import pytest

CONTEXT = r"""{
  "a": [1, {"n": 2.50, "a": [3, 4]}, "x"], "o": {"z": 0, "s": "10", "a b": "gap", "@id": 7},
  "s": "<é>", "n": 5, "none": [], "nil": null, "t": true, "default": "plain",
  "big": 123456789012345678901234567890, "xml": {"@k": "v", "$text": "inner"},
  "f": [3.0, 1e3, 1e15, 1e16, 1.5e-5, 1e-6, -0.0], "ones": [[1], [1.0], [1.00]],
  "falses": [false, null, 0, 0.0, -0, 0e5, "", [], {}], "trues": ["0", [0], -1, 0.01, {"k": 0}]
}"""

# Checked against handlebars-rust 6.4.3.
UPSTREAM = {
    "{{s}} {{{s}}} {{&s}} {{ ./n }} {{this/o/s}} {{o.[a b]}}": "<é> <é> <é> 5 10 gap",
    "{{a}} {{o}} [{{nil}}{{gone.x}}{{s.x}}{{a.9}}]": "[1, [object], x] [object] []",
    "{{a.1.n}} {{a.[1].a.[0]}} {{default}}": "2.5 3 plain",
    "{{f}}": "[3.0, 1000.0, 1000000000000000.0, 1e+16, 0.000015, 1e-6, -0.0]",
    "{{#each falses}}{{not this}}{{/each}}": "true" * 9,
    "{{#each trues}}{{not this}}{{/each}}": "false" * 5,
    "{{#if o.z}}a{{else if o.z includeZero=true}}b{{else}}c{{/if}}": "b",
    "{{#unless t}}a{{^}}b{{/unless}}{{#each none}}c{{else with o}}{{s}}{{/each}}": "b10",
    "{{#each o}}{{@index}}{{@key}}{{#if @last}}.{{else}},{{/if}}{{/each}}": "0z,1s,2a b,3@id.",
    "{{#each a}}{{#each a}}{{@../index}}{{@index}}{{../../n}}{{@first}} {{/each}}{{/each}}": (
        "105true 115false "
    ),
    "{{#each a as |v i|}}{{#with v.a as |w|}}{{i}}{{w.1}}{{@index}}{{/with}}{{/each}}": "141",
    "{{#with o}}[{{n}}]{{../n}}{{@root.n}}{{/with}}": "[]55",
    "{{lookup a 2}} {{lookup o 'a b'}} [{{lookup a '0'}}] {{len (lookup this 'a')}}": "x gap [] 3",
    "{{len s}} {{len o}} {{len n}} {{len gone}}": "4 4 0 0",
    "{{eq n 5}} {{eq n 5.0}} {{eq n '5'}} {{ne gone null}}": "true false false false",
    "{{eq ones.0 ones.1}} {{eq ones.1 ones.2}} {{eq a.1.a [3, 4]}}": "false true true",
    "{{gt o.s 9}} {{gt o.s '9'}} {{lte n 5.0}} {{gte nil nil}}": "true false true false",
    "{{#gt n 4}}a{{else}}b{{/gt}}{{#and t n nil}}c{{else}}d{{/and}}{{or nil 0 s}}": "adtrue",
    "a {{~n~}} \n b{{! c }}{{!-- }} --}}{{log n}}": "a5b",
    "a\r\n  {{#if t}} \r\nb\n{{else}}\nc\n\t{{/if}}\n{{! gone }}\nd": "a\r\nb\nd",
    "{{{{raw}}}}{{n}} {{#if}}{{{{/raw}}}} {{#raw}}{{n}}{{/raw}}": "{{n}} {{#if}} 5",
    r"\{{n}} {{n}}": "{{n}} 5",
}

OWN = {
    "{{big}} {{xml}} {{o.@id}}": "123456789012345678901234567890 inner 7",
    r"\{{{{n}} \\{{n}} \{{\{{ C:\ {{~n}}": r"{{5 \5 {{{{ C:\5",
}

BAD_SYNTAX = {
    "a\n {{#if t}}": "2:2: {{#if}} is not closed",
    "{{#if t}}{{/each}}": "1:10: expected {{/if}}",
    "{{#if t}}{{else}}{{else}}{{/if}}": "1:18: expected {{/if}}",
    "{{else}}": "1:1: this tag is outside any block",
    "{{shout s}}": "1:3: unknown helper 'shout'",
    "{{#a}}{{/a}}": "1:4: unknown helper 'a'",
    "{{eq n}}": "'eq' takes at least 2 arguments",
    "{{#each}}{{/each}}": "'each' takes an argument",
    "{{a[0]}}": "1:4: expected '}}', found '['",
    "{{a.}}": "1:5: expected a name",
    "{{n": "found the end of the template",
    "{{eq s 'x}}": "1:8: this string is not closed",
    "{{> part}}": "partials",
    "{{! a": "this comment is not closed",
    "{{formatDate s zone='UTC'}}": "leave out 'zone='",
}


@pytest.mark.parametrize(("template", "text"), (UPSTREAM | OWN).items())
def test_renders(culvert, template, text):
    assert culvert("eval", "handlebars", template, stdin=CONTEXT).stdout == text + "\n"


@pytest.mark.parametrize(("template", "message"), BAD_SYNTAX.items(), ids=BAD_SYNTAX.values())
def test_bad_syntax_is_a_usage_error(culvert, template, message):
    assert message in culvert("eval", "handlebars", template, status=2).stderr


def test_lookups_give_the_same_once_there_is_an_index(culvert):
    members = ",".join(f'"{n % 200}":{n}' for n in range(300))
    document = f'{{"o":{{{members}}},"a":{[[n] for n in range(200)]}}}'
    misses = "{{lookup ../o 1}}{{lookup ../a '1'}}{{lookup ../a -1}}{{../a.[200]}}{{../o.x}}"
    template = "{{#each a}}{{lookup ../a @index}}{{lookup ../o '7'}}" + misses + "{{/each}}"
    result = culvert("eval", "handlebars", template, stdin=document)
    assert result.stdout == "".join(f"[{n}]7" for n in range(200)) + "\n"


def test_a_word_is_no_index(culvert):
    result = culvert("eval", "handlebars", "n: {{a.length}}", stdin=CONTEXT, status=1)
    assert (result.stdout, "1:6: 'length' is not an index" in result.stderr) == ("", True)


def test_damaged_templates_never_crash(culvert):
    rng = random.Random(1)
    for template in rng.choices(list(UPSTREAM), k=30):
        start = rng.randrange(len(template))
        damaged = template[:start] + rng.choice("{}()[]|~'\\@/.#") + template[start + 1 :]
        process = culvert.start("eval", "handlebars", damaged)
        process.communicate(CONTEXT.encode())
        assert process.returncode in (0, 1, 2), damaged
