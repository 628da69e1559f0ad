package catalog

import (
	_ "embed"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/llm"
)

func (c *suiteCatalog) Price(name string) (llm.Price, bool) {
	provider, wireName := splitModelName(name)
	if price, ok := c.suitePrice(name, provider, wireName); ok {
		return price, true
	}
	// Resolve only if the endpoint affects the price: it caches every name, and production events may bring any number of names.
	if _, defined := c.providers[provider]; defined || provider == ollama {
		endpoint, err := c.Resolve(name)
		if err != nil {
			return llm.Price{}, false
		}
		if price, ok := c.suitePrice(provider+"/"+endpoint.BaseModel, provider, endpoint.BaseModel); ok {
			return price, true
		}
		if !usesListPrices(endpoint) {
			return llm.Price{}, false
		}
		wireName = endpoint.BaseModel
	}
	if provider == "" { // Spans name no provider, and only Bedrock has ids like us.anthropic.claude-….
		provider = bedrock
	}
	price, ok := listPrice(provider, wireName)
	return price.At(llm.Now()), ok
}

// suitePrice looks in the suite's prices.
func (c *suiteCatalog) suitePrice(name, provider, wireName string) (llm.Price, bool) {
	if price, ok := c.prices[name]; ok {
		return price, true
	}
	if price, ok := c.prices[provider+"/"+wireName]; ok {
		return price, true
	}
	// A name with no provider under prices: means this model, unless the name implies another provider.
	if owner, _ := splitModelName(wireName); owner == provider || owner == "" {
		price, ok := c.prices[wireName]
		return price, ok
	}
	return llm.Price{}, false
}

// usesListPrices reports whether the built-in tables apply to an endpoint. A suite's own server
// named anthropic, openai or google is assumed to be a gateway to that provider.
func usesListPrices(e llm.Endpoint) bool {
	switch e.ProviderName {
	case "anthropic", "openai", "google":
		return true
	case ollama: // Ollama's own host is not free.
		address, err := url.Parse(e.BaseURL)
		return e.Builtin && err == nil && !strings.HasSuffix("."+address.Hostname(), ".ollama.com")
	}
	return e.Builtin
}

const (
	bedrock = "bedrock"
	ollama  = "ollama"
)

//go:embed prices.tsv
var pricesFile string

var priceTable = sync.OnceValue(func() table[llm.Price] { return newTable(pricesFile, newPrice) })

// listPrice returns the price of a built-in provider's model. Its rates are those of the first period.
func listPrice(provider, name string) (llm.Price, bool) {
	name = priceName(provider, name)
	switch provider {
	case "lmstudio":
		return llm.Price{FromCatalog: true}, true
	case ollama:
		return llm.Price{FromCatalog: true}, !strings.HasSuffix(name, "-cloud") && !strings.HasSuffix(name, ":cloud")
	}
	if price, ok := priceTable()(provider, name); ok {
		return price, true
	}
	// Snapshots can differ in price, so the table says which models have one price for every date.
	if stem, dated := cutDate(name); dated {
		return priceTable()(provider, stem+"-DATE")
	}
	return llm.Price{}, false
}

// priceName drops the parts of a name that do not affect its price.
func priceName(provider, name string) string {
	name = baseName(provider, name)
	if provider != bedrock {
		return name
	}
	// These inference profiles cost the same as the bare id. Those of global and us-gov do not.
	if area, id, _ := strings.Cut(name, "."); slices.Contains([]string{"us", "eu", "apac", "au", "jp", "ca", "in"}, area) {
		name = id
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, "-v1:0"), "-v1")
}

// baseName drops the parts of a name that belong to one account, and puts the rest in lower case.
func baseName(provider, name string) string {
	name = strings.ToLower(name)
	if provider == bedrock && strings.HasPrefix(name, "arn:") {
		return name[strings.LastIndexByte(name, '/')+1:]
	}
	if tuned, ok := strings.CutPrefix(name, "ft:"); ok { // ft:MODEL:ORGANISATION:SUFFIX:ID
		base, _, _ := strings.Cut(tuned, ":")
		return "ft:" + base
	}
	return name
}

func cutDate(name string) (stem string, dated bool) {
	for _, layout := range []string{"-20060102", "@20060102", "-2006-01-02"} {
		if cut := len(name) - len(layout); cut > 0 {
			if _, err := time.Parse(layout, name[cut:]); err == nil {
				return name[:cut], true
			}
		}
	}
	return name, false
}

// pricePeriod is an llm.Period as scripts/prices/generate.py writes it.
type pricePeriod struct {
	From    date      `json:"from"`
	Minutes [2]int    `json:"minutes"`
	FeeUSD  float64   `json:"call"`
	Live    []tierRow `json:"live"`
	Batch   []tierRow `json:"batch"`
}

// tierRow has the number of input tokens above which it applies, the input and output
// rates, and then the cache read and write rates if they are listed.
type tierRow []*float64

func newPrice(rows []pricePeriod) llm.Price {
	periods := make([]llm.Period, len(rows))
	for i, row := range rows {
		price := tieredPrice(row.Live, row.FeeUSD)
		if row.Batch != nil {
			price.Batch = new(tieredPrice(row.Batch, row.FeeUSD))
		}
		start, end := time.Duration(row.Minutes[0])*time.Minute, time.Duration(row.Minutes[1])*time.Minute
		periods[i] = llm.Period{From: row.From.start, Start: start, End: end, Price: price}
	}
	price := periods[0].Price
	price.Periods = periods
	return price
}

func tieredPrice(rows []tierRow, feeUSD float64) llm.Price {
	price := rows[0].rates()
	price.FromCatalog, price.FeeUSD = true, feeUSD
	for _, row := range rows[1:] {
		price.Tiers = append(price.Tiers, llm.Tier{Above: int(*row[0]), Price: row.rates()})
	}
	return price
}

func (r tierRow) rates() llm.Price {
	var cache [2]*float64
	copy(cache[:], r[3:])
	return llm.Price{Input: *r[1], Output: *r[2], CachedInput: cache[0], CacheWrite: cache[1]}
}
