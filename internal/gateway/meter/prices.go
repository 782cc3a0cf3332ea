package meter

import (
	"cmp"
	_ "embed" // for the built-in prices
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/jetable/jetable/internal/host/textfile"
)

// PricesName is the file, in the configuration folder, that adds to the built-in prices.
const PricesName = "prices.toml"

const pricesVersion = 1

//go:embed prices.toml
var builtInPrices []byte

// A Price is in dollars per million tokens. A cache price that is left out is the input's.
type Price struct {
	Input        float64 `toml:"input"`
	Output       float64 `toml:"output"`
	CacheRead    float64 `toml:"cache_read"`
	CacheWrite   float64 `toml:"cache_write"`
	CacheWrite1h float64 `toml:"cache_write_1h"`
	// Long is the price instead, for a prompt of more than its Above tokens.
	Long  *Price `toml:"long"`
	Above int64  `toml:"above"`
}

func (p Price) cost(t tokens) float64 {
	if p.Long != nil && t.total()-t.output > p.Long.Above {
		p = *p.Long
	}
	write, long := cmp.Or(p.CacheWrite, p.Input), min(t.longWrite, t.cacheWrite)
	return (float64(t.input)*p.Input + float64(t.output)*p.Output + float64(t.cacheRead)*cmp.Or(p.CacheRead, p.Input) +
		float64(t.cacheWrite-long)*write + float64(long)*cmp.Or(p.CacheWrite1h, write)) / 1e6
}

func (p Price) valid() bool {
	lowest := min(p.Input, p.Output, p.CacheRead, p.CacheWrite, p.CacheWrite1h)
	return lowest >= 0 && !math.IsInf(p.Input+p.Output+p.CacheRead+p.CacheWrite+p.CacheWrite1h, 0) && (p.Long == nil || p.Long.valid())
}

// Prices are by model name, in lower case.
type Prices map[string]Price

// release matches what names a release of a model, and not another model.
var release = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([-@](\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|00\d|latest|preview|customtools))$`)
})

// Find returns the price of a model, or of the model that it is a dated release of.
func (p Prices) Find(model string) (Price, bool) {
	name := strings.ToLower(model)
	if price, ok := p[name]; ok {
		return price, true
	}
	for name = name[strings.LastIndexByte(name, '/')+1:]; len(name) <= 200; {
		price, ok := p[name]
		if !ok { // OpenRouter writes Anthropic's versions with a dot
			price, ok = p[strings.ReplaceAll(name, ".", "-")]
		}
		shorter := release().ReplaceAllString(name, "")
		if ok || shorter == name {
			return price, ok
		}
		name = shorter
	}
	return Price{}, false
}

// LoadPrices returns the built-in prices, overlaid with those in the file at path, if there is one.
func LoadPrices(path string) (Prices, error) {
	prices, err := parsePrices(builtInPrices)
	if err != nil || path == "" {
		return prices, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return prices, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the prices: %w", err)
	}
	own, err := parsePrices(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	maps.Copy(prices, own)
	return prices, nil
}

func parsePrices(data []byte) (Prices, error) {
	var file struct {
		Version int              `toml:"version"`
		Date    toml.LocalDate   `toml:"date"`
		Models  map[string]Price `toml:"models"`
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	err = toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file)
	if file.Version > pricesVersion {
		return nil, fmt.Errorf("it has format %d, and this jetable reads up to %d; upgrade jetable", file.Version, pricesVersion)
	}
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return nil, fmt.Errorf("line %d: unknown key %q; a model has input, output, cache_read, cache_write, cache_write_1h and long, and a name with a dot needs quotes",
			line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	} else if err != nil {
		return nil, err
	}
	prices := Prices{}
	for name, price := range file.Models {
		if !price.valid() {
			return nil, fmt.Errorf("the price of %q is not a number of dollars, zero or more", name)
		}
		prices[strings.ToLower(name)] = price
	}
	return prices, nil
}
