"""The fixed pieces of Java that an export is put together from."""

from onetree.tree.expressions.syntax import DATE_PARTS

OPERATIONS = {
    "finite": "ifFinite({0})",
    "divide": "ifFinite({0} / {1})",
    "flag": "asFlag({0}, {1})",
    "log": "ifFinite(Math.log({0}))",
    "abs": "Math.abs({0})",
    "min": "Math.min({0}, {1})",
    "max": "Math.max({0}, {1})",
    "contains": "hasWord({0}, {pattern})",
    "local": "localSeconds({0}, {zone})",
    **{part: f"datePart({{0}}, {place})" for place, part in enumerate(DATE_PARTS)},
}
ARITHMETIC_HELPERS = {
    "ifFinite": """
private static double ifFinite(double value) {
    return Double.isFinite(value) ? value : Double.NaN;
}
""",
    "asFlag": """
private static double asFlag(boolean holds, boolean isMissing) {
    return isMissing ? Double.NaN : holds ? 1 : 0;
}
""",
    "hasWord": """
private static final Map<String, Pattern> PATTERNS = new ConcurrentHashMap<>();

private static double hasWord(String text, String pattern) {
    if (text == null) return Double.NaN;
    return PATTERNS.computeIfAbsent(pattern, Pattern::compile).matcher(text).find() ? 1 : 0;
}
""",
    "localSeconds": """
/** Seconds since 1970 by the clocks of a time zone. */
private static double localSeconds(double seconds, String zone) {
    Instant moment = Instant.ofEpochSecond((long) Math.floor(seconds));
    return seconds + ZoneId.of(zone).getRules().getOffset(moment).getTotalSeconds();
}
""",
    "datePart": """
/** The parts are the year, month, day, weekday and hour. Monday is 0. */
private static double datePart(double seconds, int part) {
    if (Double.isNaN(seconds)) return seconds;
    LocalDateTime t = LocalDateTime.ofEpochSecond((long) Math.floor(seconds), 0, ZoneOffset.UTC);
    return new int[] {t.getYear(), t.getMonthValue(), t.getDayOfMonth(), t.getDayOfWeek().ordinal(), t.getHour()}[part];
}
""",
}
CELL = """
private static Object cell(Map<String, ?> row, String name) {
    Object value = row.get(name);
    if (value == null && !row.containsKey(name)) {
        throw new IllegalArgumentException("The row has no column " + name);
    }
    return value instanceof Number && Double.isNaN(((Number) value).doubleValue()) ? null : value;
}
"""
READING_HELPERS = {
    "number": """
/** A number, or a boolean as 1 or 0. */
private static double number(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    if (value == null) return Double.NaN;
    if (value instanceof Number) return ((Number) value).doubleValue();
    String text = value.toString();
    return text.equalsIgnoreCase("true") ? 1 : text.equalsIgnoreCase("false") ? 0 : Double.parseDouble(text);
}
""",
    "text": """
private static String text(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    return value == null ? null : value.toString();
}
""",
    "seconds": """
/** A date or time of java.time as seconds since 1970. Without a time zone it is UTC. */
private static double seconds(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    if (value == null) return Double.NaN;
    if (value instanceof LocalDate) value = ((LocalDate) value).atStartOfDay();
    if (value instanceof LocalDateTime) value = ((LocalDateTime) value).toInstant(ZoneOffset.UTC);
    Instant moment = Instant.from((TemporalAccessor) value);
    return (moment.getEpochSecond() * 1000000 + moment.getNano() / 1000) / 1e6;
}
""",
    "duration": """
/** A Duration, or a number of seconds. */
private static double duration(Map<String, ?> row, String name) {
    Object value = cell(row, name);
    if (!(value instanceof Duration)) return value == null ? Double.NaN : ((Number) value).doubleValue();
    return (((Duration) value).getSeconds() * 1000000 + ((Duration) value).getNano() / 1000) / 1e6;
}
""",
}
UNPACK = {
    "int": """
private static int[] ints(String... parts) {
    return Arrays.stream(String.join("", parts).split(" ")).mapToInt(Integer::parseInt).toArray();
}
""",
    "double": """
private static double[] doubles(String... parts) {
    return Arrays.stream(String.join("", parts).split(" ")).mapToDouble(Double::parseDouble).toArray();
}
""",
}
CODES = """
/** From "column, key, code" triples to the code of each key of each column. */
private static Map<String, Integer> codes(String[] fields) {
    Map<String, Integer> codes = new HashMap<>();
    for (int i = 0; i + 2 < fields.length; i += 3) {
        int column = Integer.parseInt(fields[i]);
        Object key = TYPES[column] == 1 ? fields[i + 1] : (Object) Double.parseDouble(fields[i + 1]);
        codes.put(column + " " + key, Integer.parseInt(fields[i + 2]));
    }
    return codes;
}
"""
READS = {
    "number": (0, "x[j] = number(row, NAMES[j]);"),
    "text": (1, 'String key = text(row, NAMES[j]);\nx[j] = key == null ? 0 : CODES.getOrDefault(j + " " + key, 1);'),
    "code": (
        2,
        "double key = number(row, NAMES[j]) + 0.0; // -0.0 becomes 0.0\n"
        'x[j] = Double.isNaN(key) ? 0 : CODES.getOrDefault(j + " " + key, 1);',
    ),
    "date": (3, "x[j] = seconds(row, NAMES[j]);"),
    "duration": (4, "x[j] = duration(row, NAMES[j]);"),
}
LOOP = """
int node = 0;
while (node >= 0) {
    double value = x[COLUMNS[node]], threshold = THRESHOLDS[node];
    boolean holds;
    if (KINDS[node] == 0) holds = value <= threshold;
    else if (KINDS[node] == 1) holds = value > threshold;
    else if (KINDS[node] == 2) holds = Double.isNaN(value);
    else {
        int bit = (int) (threshold + value);
        holds = (SETS[bit >> 3] >> (bit & 7) & 1) == 1;
    }
    node = holds ? YES[node] : NO[node];
}
return FIRST - node;"""
FORMULA = """
int start = WIDTH * number;
double total = FORMULAS[start];
for (int i = start + 3; i < start + WIDTH; i += 5) {
    double value = x[(int) FORMULAS[i]];
    value = Double.isNaN(value) ? FORMULAS[i + 4] : Math.min(Math.max(value, FORMULAS[i + 2]), FORMULAS[i + 3]);
    total += FORMULAS[i + 1] * value;
}
return Math.min(Math.max(total, FORMULAS[start + 1]), FORMULAS[start + 2]);"""
