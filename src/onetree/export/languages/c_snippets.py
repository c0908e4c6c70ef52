"""The fixed pieces of C that an export is put together from."""

from onetree.export.calendar import CALENDAR
from onetree.export.languages.language import lines_of
from onetree.tree.expressions.syntax import DATE_PARTS

OPERATIONS = {
    "finite": "if_finite({0})",
    "divide": "if_finite({0} / {1})",
    "flag": "as_flag({0}, {1})",
    "log": "if_finite(log({0}))",
    "abs": "{0} < 0 ? -{0} : {0}",
    "min": "{0} < {1} || isnan({0}) ? {0} : {1}",
    "max": "{0} > {1} || isnan({0}) ? {0} : {1}",
    **{part: f"date_part({{0}}, {place})" for place, part in enumerate(DATE_PARTS)},
}
HELPERS = {
    "if_finite": "static double if_finite(double value) {\n    return value - value == 0 ? value : NAN;\n}",
    "as_flag": "static double as_flag(bool holds, bool is_missing) {\n    return is_missing ? NAN : holds;\n}",
    "date_part": lines_of(
        "// The parts of a date, where Monday is 0. Years are counted from March on the way.",
        "static double date_part(double seconds, int part) {",
        *(f"    const double {name} = {value};" for name, value in CALENDAR.items()),
        f"    const double parts[] = {{{', '.join(DATE_PARTS)}}};",
        "    return parts[part];",
        "}",
    ),
}
NEEDS_NAN = """
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Missing values are NaN, so compile this file without -ffast-math."
#endif
"""
WITHOUT_MATH_H = """
#ifndef NAN
#define NAN (0.0f / 0.0f)
#define INFINITY (1.0f / 0.0f)
#define isnan(x) ((x) != (x))
#endif
"""
IS = """
static inline bool is(const char *value, const char *category) {
    return value != NULL && strcmp(value, category) == 0;
}
"""
SEARCH = """
typedef struct {{ {type}key; int32_t code; }} {kind}_entry;

static double {kind}_code({type}value, const {kind}_entry *entries, size_t count) {{
    size_t low = 0;
    if ({missing}) return 0;
    while (low < count) {{
        size_t middle = low + (count - low) / 2;
        int order = {order};
        if (order == 0) return entries[middle].code;
        if (order < 0) count = middle;
        else low = middle + 1;
    }}
    return 1;
}}
"""
SEARCHES = {
    "text": SEARCH.format(
        kind="text", type="const char *", missing="value == NULL", order="strcmp(value, entries[middle].key)"
    ),
    "number": SEARCH.format(
        kind="number",
        type="double ",
        missing="isnan(value)",
        order="(value > entries[middle].key) - (value < entries[middle].key)",
    ),
}
LOOP = """
int32_t node = 0;
while (node >= 0) {{
    {real} value = x[COLUMNS[node]], threshold = THRESHOLDS[node];
    bool holds;
    if (KINDS[node] == 0) holds = value <= threshold;
    else if (KINDS[node] == 1) holds = value > threshold;
    else if (KINDS[node] == 2) holds = value != value;
    else {{
        uint32_t bit = (uint32_t)threshold + (uint32_t)value;
        holds = (SETS[bit >> 3] >> (bit & 7)) & 1;
    }}
    node = holds ? YES[node] : NO[node];
}}
return {first} - node;"""
FORMULA = """
const double *f = FORMULAS[number];
double total = f[0];
for (int i = 3; i < {width}; i += 5) {{
    double value = x[(int)f[i]];
    total += f[i + 1] * (isnan(value) ? f[i + 4] : value < f[i + 2] ? f[i + 2] : value > f[i + 3] ? f[i + 3] : value);
}}
return total < f[1] ? f[1] : total > f[2] ? f[2] : total;"""
