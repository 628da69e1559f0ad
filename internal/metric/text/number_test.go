package text

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/assay/assay/internal/testkit"
	"github.com/assay/assay/internal/testkit/metrictest"
)

func TestNumberEqualsThePublishedLabels(t *testing.T) {
	file := testkit.Must(os.Open(testkit.Shared(t, "numbers/gsm8k.jsonl.gz")))
	defer file.Close()
	exact, loose, rows := suite.Build(t, "number"), suite.Build(t, "{type: number, relative_tolerance: 0.01}"), 0
	for decoder := json.NewDecoder(testkit.Must(gzip.NewReader(file))); decoder.More(); rows++ {
		var row struct {
			ID, Expected, Output string
			Correct              any
			Metrics              map[string]float64
		}
		testkit.Check(decoder.Decode(&row))
		sample := metrictest.Pair(row.Expected, row.Output)
		got, near := suite.Score(t, exact, sample)[0], suite.Score(t, loose, sample)[0]
		if correct := row.Correct == true || row.Correct == 1.0; (got.Value == 1) != correct ||
			near.Value != row.Metrics["within_1_percent"] {
			t.Errorf("%s: %v (%s) and %v, want %v, for …%q", row.ID, got.Value, got.Reason, near.Value, row.Correct,
				row.Output[max(0, len(row.Output)-60):])
		}
	}
	testkit.Equal(t, "rows", rows, 3168)
}

// Each line has the number that a reader would take as the answer, and the prose.
const numbersInProse = `
1234.5   | That comes to $1,234.50 in total.
1234567  | Some 1,234,567 people, or so they say
1234567  | It is ₹12,34,567.
1000000  | about 1 000 000 km
1250     | CHF 1'250.–
5        | It costs USD5.
48       | She sold 48.
3        | The list is 1,2,3
30       | Pick from 10,20,30
100      | In 2020 100 came
18       | 18.00 dollars
0.5      | It is .5 of the whole
5        | Hmm...5
7        | Agent 007
8        | at 08
50       | It rose by 50%.
-12      | It is -12 outside.
-12      | It is −12 °C
-12      | It is –12 °C
-12      | It is negative 12.
-12      | The balance is -$12.
-12      | The balance is $-12.
-12      | x=-12
-12      | Answer: **-12**
-12      | Answer: -**12**
-12      | (-12)
-12      | From 3, -12
-3       | So 5*-3
-3       | From -5 to -3
-3       | -5--3
12       | It takes 10-12 days
12       | It takes 10 - 12 days
12       | It takes 10 -12 days
12       | It takes 10–12 days
12       | It costs $10-$12
12       | Between 10%-12%
12       | Between **10**-**12**
12       | From 10am-12pm
12       | The answer—12
12       | The answer--12
12       | - 12
12       | +12
42       | (42)
42       | [42]
42       | The answer is **42**.
42       | The answer is _42_, see [this](https://example.com/page/7).
42       | So $\boxed{42}$, as in step 3.
42       | \boxed{x = 41} is wrong. \boxed{\text{42 apples}}
1250     | \boxed{\$1{,}250}
1250     | \boxed{1,\!250}
0.75     | 3/4 of them
0.75     | \boxed{\frac{3}{4}}
0.75     | \frac34
-0.75    | \boxed{-\dfrac{3}{4}}
-0.75    | It is -3/4.
0.75     | ¾ cup
1.5      | Add 1 1/2 cups
1.5      | Add 1½ cups
1.5      | 1\frac{1}{2}
-1.5     | -1 1/2
2024     | On 12/05/2024
5        | On 2024-03-05
60       | 60 km/h
0        | 5/0
1500     | 1.5e3
0.0015   | 1.5 × 10⁻³
1500     | $1.5 \times 10^{3}$
1024     | 2^10
25       | The area is 25 m².
25       | The area is 25 cm^2
25       | 25 tons of CO2
25       | 25 had COVID-19
25       | 25 litres of H2O2
4        | Q4
5        | 4x5
3        | the 3rd
1500000  | $1.5 million
1234.5   | 合計は１，２３４．５円です
-5       | 答案是-5。
5        | 3時-5時
400      | 答案不是3，400才对
42       | 정답은 42입니다
42.5     | الجواب ٤٢٫٥
42       | उत्तर ४२ है
`

func TestLastNumberOfProse(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(numbersInProse)) {
		want, prose, _ := strings.Cut(strings.TrimSpace(line), " | ")
		n, found := lastNumber(prose, false)
		if !found {
			t.Errorf("no number in %q", prose)
			continue
		}
		digits, _ := n.scaled().FloatPrec()
		testkit.Equal(t, prose, n.scaled().FloatString(digits), strings.TrimSpace(want))
	}
}

func TestNumber(t *testing.T) {
	const comma, refused = `{type: number, decimal: ","}`, metrictest.Refused
	suite.Run(t, []metrictest.Row{
		{"48 is not 8", "number", "expected: 8", "48", 0, "expected 8, got 48"},
		{"12 is not -12", "number", "expected: -12", "12", 0, "expected -12, got 12"},
		{"only the last number counts", "number", "expected: 8", "8 or 9", 0, "got 9"},
		{"no number", "number", "expected: 8", "eight", 0, "the output has no number"},
		{"a worked solution", "number", `expected: "2 * 36 = 72\n#### 72"`, "72", 1, ""},
		{"a percentage is not a share", "number", "expected: 0.5", "50%", 0, "got 50"},
		{"any of several", "number", "expected: [0.5, 50%]", "50", 1, ""},
		{"no digit is lost", "number", "expected: 9007199254740993", "9007199254740992", 0, ""},
		{"asked for in millions", "number", "expected: 1.5", "1.5 million", 1, ""},
		{"millions are not billions", "number", "expected: 1.5 billion", "1.5 million", 0, "got 1.5 million"},
		{"at the tolerance", "{type: number, tolerance: 0.01}", "expected: 0.3", "0.31", 1, ""},
		{"past the tolerance", "{type: number, tolerance: 0.01}", "expected: 0.3", "0.3101", 0, ""},
		{"a relative tolerance", "{type: number, relative_tolerance: 0.01}", "expected: -200", "-198", 1, ""},
		{"a decimal comma", comma, "expected: 1234.5", "Es sind 1.234,50 €.", 1, ""},
		{"a decimal comma and spaces", comma, "expected: '1234,5'", "1\u202f234,5", 1, ""},
		{"a JSON number keeps its point", comma, "expected: 1.234", "1,234", 1, ""},
		{"a point that groups nothing", comma, "expected: '3,5'", "3.5", 1, ""},
		{"a decimal comma in the output", "number", "expected: 3.5", "3,5", 0, `set decimal: ","`},
		{"a decimal comma in the dataset", "number", "expected: '3,5'", "5", refused, `add decimal: ","`},
		{"no expected number", "number", "expected: many", "5", refused, "no number"},
		{"a spreadsheet's error", "number", "expected: '#DIV/0!'", "0", refused, "no number"},
		{"a minus sign after the number", "number", "expected: 12-", "12", refused, "minus sign first"},
		{"colour codes", "number", "expected: -12", "\x1b[1;32m-12\x1b[0m", 1, ""},
		{"an endless number", "number", "expected: 1", strings.Repeat("9", 1<<20) + "^99", 0, "got 999"},
		{"an endless exponent", "number", "expected: 1", "1e999999999", 0, ""},
	})
	suite.Refuses(t, map[string]string{"{type: number, decimal: comma}": "decimal mark", "{type: number, value: x}": "no number"})
}

func FuzzLastNumber(f *testing.F) {
	for line := range strings.Lines(numbersInProse) {
		f.Add(line, len(line)%2 == 0)
	}
	f.Fuzz(func(t *testing.T, s string, comma bool) {
		hasPlainDigit := strings.ContainsAny(s, "0123456789") && !strings.ContainsAny(s, `\]`)
		if n, found := lastNumber(s, comma); found && n.scaled() == nil || !found && hasPlainDigit {
			t.Errorf("%q gives %v, %v", s, n, found)
		}
	})
}
