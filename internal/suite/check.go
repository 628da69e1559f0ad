package suite

import (
	"fmt"

	"github.com/assay/assay/internal/eval"
	"github.com/assay/assay/internal/problem"
	"github.com/assay/assay/internal/template"
)

// checker collects the problems that decoding cannot find, because they involve several keys, a model or a metric.
type checker struct {
	*Suite
	problems problem.List
	// metricFailed means that a metric failed to build, so a rule that names an unknown value may still be correct.
	metricFailed bool
}

func (c *checker) fail(pos problem.Position, fix, format string, args ...any) {
	c.problems = append(c.problems, problem.At(pos, fmt.Sprintf(format, args...), fix))
}

func (c *checker) checkSettings() {
	c.checkDataset()
	for _, variant := range append([]string{""}, c.VariantNames()...) {
		built, err := c.Target(variant, "")
		if err == nil {
			err = built.Close()
		}
		c.problems.AddAt(c.At("variants."+variant), err)
	}
	for _, name := range c.root.Get("providers").Keys() {
		c.checkModel("providers."+name, name+"/any")
	}
	if c.root.Get("judge_model") != nil {
		c.checkModel("judge_model", c.JudgeModel)
	}
	c.checkPairwise()
	c.checkExport()
}

func (c *checker) checkModel(key, name string) {
	_, err := c.Models.Resolve(name)
	c.problems = append(c.problems, withPositions(err, func(own string) problem.Position {
		if own != "" && c.root.Get("providers") != nil {
			return c.At(own)
		}
		return c.At(key)
	})...)
}

func (c *checker) checkPairwise() {
	p := c.Pairwise
	if p.Model != "" {
		c.checkModel("pairwise.model", p.Model)
	}
	for _, source := range []*eval.Source{p.Rubric, p.Prompt} {
		if source != nil {
			_, err := template.Parse(*source)
			c.problems.AddAt(source.Position, err)
		}
	}
}

func (c *checker) checkExport() {
	c.checkURL("export.pushgateway", c.Export.Pushgateway, "http://127.0.0.1:9091")
	db := c.Export.InfluxDB
	if db == nil {
		return
	}
	c.checkURL("export.influxdb.url", db.URL, "http://127.0.0.1:8086")
	if (db.Bucket == "") == (db.Database == "") {
		c.fail(c.At("export.influxdb"), "give org and bucket for InfluxDB 2.x, or database for 1.x",
			"influxdb needs either a bucket or a database")
	}
}

// checkURL checks an address, if one is given. It leaves the address out of its message, since it may hold a password.
func (c *checker) checkURL(key, address, example string) {
	if _, ok := eval.ParseHTTPURL(address); !ok && address != "" {
		c.fail(c.At(key), "write it in full, such as "+example, "%s is not an http or https URL", key)
	}
}
