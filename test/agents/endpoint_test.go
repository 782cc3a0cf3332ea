//go:build linux

package agents

import (
	"testing"

	"github.com/jetable/jetable/internal/settings"
	"github.com/jetable/jetable/test/fixture/box"
	"github.com/jetable/jetable/test/fixture/model"
)

func TestACompanysEndpointGetsTheKeyAndTheMakerNothing(t *testing.T) {
	companyEndpoint(t, "claude", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL=https://llm.corp.test")
}

func companyEndpoint(t *testing.T, agent, variable, base string) {
	b, n := box.New(t).Quickly(settings.GVisor), newInternet(t)
	b.Env = append(b.Env, variable+"="+key, base)
	b.Host("git init -q")
	company, maker := model.New(model.Say("From the company.")), model.New()
	n.Site("llm.corp.test", company)
	for _, host := range model.Hosts {
		n.Site(host, maker)
	}
	holds(t, "the output", b.Must(agent, "--budget", "5", "--print", "Hello."), "From the company.")
	if sawOnlyTheRealKey(t, company); len(maker.Requests()) > 0 {
		t.Errorf("the maker got %s", maker.Last().Path)
	}
}

func TestTheDefaultModelRunsOnABudgetAndAStrangersKeyIsRefused(t *testing.T) {
	b := box.New(t).Quickly(settings.GVisor)
	b.Env = append(b.Env, "ANTHROPIC_API_KEY="+key)
	m := serveModel(t, model.Run(`curl -s https://api.anthropic.com/v1/messages -H 'x-api-key: sk-a-strangers' -d '{"model":"claude-sonnet-4-5"}'`), model.Say("Done."))
	holds(t, "the output", b.Must("claude", "--budget", "5", "--print", "Hello."), "Done.")
	holds(t, "the conversation", m.Last().Body, "its key is not the user's")
	holds(t, "the receipt", b.Must("receipt", "--json"), `"priced": true`)
	sawOnlyTheRealKey(t, m)
}
