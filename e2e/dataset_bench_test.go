package e2e

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/assay/assay/internal/testkit"
)

type publishedRow struct {
	ID       string `json:"id" parquet:"id"`
	Question string `json:"question" parquet:"question"`
	Answer   string `json:"answer" parquet:"answer"`
	Response string `json:"response" parquet:"response"`
}

// BenchmarkAMillionRows reports the memory and the CPU time that scoring a million mapped, recorded rows takes.
func BenchmarkAMillionRows(b *testing.B) {
	const rows = 1_000_000
	assay := builtAssay(b)
	for name, newWriter := range map[string]func(io.Writer) (func(publishedRow) error, io.Closer){
		"cases.jsonl.gz": func(file io.Writer) (func(publishedRow) error, io.Closer) {
			zipped := gzip.NewWriter(file)
			encoder := json.NewEncoder(zipped)
			return func(row publishedRow) error { return encoder.Encode(row) }, zipped
		},
		"cases.parquet": func(file io.Writer) (func(publishedRow) error, io.Closer) {
			table := parquet.NewWriter(file, parquet.SchemaOf(publishedRow{}), parquet.Compression(&parquet.Snappy))
			return func(row publishedRow) error { return table.Write(row) }, table
		},
	} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b)
			p.write("suite.yaml", "dataset_path: "+name+"\nfields: {input: question, expected: answer, "+
				"output: response}\nmetrics: [exact_match]\n")
			file := testkit.Must(os.Create(p.path(name)))
			defer file.Close()
			write, closer := newWriter(file)
			for i := range rows {
				question := fmt.Sprintf("A shop sold %d boxes on Monday and twice as many on Tuesday. How many did it sell in all?", i)
				if err := write(publishedRow{fmt.Sprint("case-", i), question, fmt.Sprint(3 * i), fmt.Sprint(3*i + i%4/3)}); err != nil {
					b.Fatal(err)
				}
			}
			if err := closer.Close(); err != nil {
				b.Fatal(err)
			}
			var used resourceUsage
			for b.Loop() {
				used = p.measureRun(assay, "exact_match", rows)
			}
			p.want("run.json", "metrics.exact_match", "0.75")
			b.ReportMetric(used.peakMB, "peak-MB")
			b.ReportMetric(used.cpu.Seconds(), "cpu-s")
		})
	}
}
