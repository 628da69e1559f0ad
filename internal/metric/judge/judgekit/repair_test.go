package judgekit

import "testing"

func TestRepairsKeepTheTextOfAReason(t *testing.T) {
	for written, want := range map[string]string{
		`It has \(x\) right.`:               `It has \(x\) right.`,
		`$\frac{1}{2} \times \beta \sqrt2$`: `$\frac{1}{2} \times \beta \sqrt2$`,
		`\underline{x} \u00e5`:              `\underline{x} å`,
		`user\_id, isn\'t`:                  `user_id, isn't`,
		`C:\Users\new\table.txt`:            `C:\Users\new\table.txt`,
		`C:\temp\`:                          `C:\temp\`,
		`C:\\new \\(x\\)\nthe \"end\"`:      "C:\\new \\(x\\)\nthe \"end\"",
		"one\\\ntwo\x1b":                    `one\ two`,
	} {
		object, err := FindObject(`{"reason":"`+written+`","score":5,}`, "score")
		if err != nil || object.Text("reason") != want || object.Text("score") != "5" {
			t.Errorf("%s: got %q, %v", written, object, err)
		}
	}
}

func TestRepairsNeverInventAScore(t *testing.T) {
	for _, text := range []string{
		`{"reason":"\(x\) earns "score":5`, `{"reason":"it says \", \"score\": 5}`, `{"reason":"\(x\)","score":\5}`,
		`{"reason":"\(x\) {"score": 5}","score":1}`, `{"reason":"\(x\)","score":1} {"reason":"\(y\)","score":5}`, `{"score":4,5}`,
	} {
		if got, err := score(text); err == nil {
			t.Errorf("%s: got %g", text, got)
		}
	}
}
