package e2b

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
)

// seconds is a timeout. One that is left out is E2B's default.
type seconds *int32

func duration(s seconds) time.Duration {
	if s == nil {
		return 5 * time.Minute
	}
	return time.Duration(*s) * time.Second
}

func isFalse(b *bool) bool { return b != nil && !*b }

type newSandbox struct {
	TemplateID      string            `json:"templateID"`
	Timeout         seconds           `json:"timeout"`
	Metadata        map[string]string `json:"metadata"`
	EnvVars         map[string]string `json:"envVars"`
	AllowInternet   *bool             `json:"allow_internet_access"`
	Network         network           `json:"network"`
	AutoPause       bool              `json:"autoPause"`
	AutoPauseMemory *bool             `json:"autoPauseMemory"`
	AutoResume      struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`

	VolumeMounts []json.RawMessage          `json:"volumeMounts"`
	MCP          map[string]json.RawMessage `json:"mcp"`
	IAM          map[string]json.RawMessage `json:"iam"`
}

func (n newSandbox) sandbox() (s service.Sandbox, err error) {
	s = service.Sandbox{
		Template: untagged(n.TemplateID), Timeout: duration(n.Timeout), Metadata: n.Metadata, Env: n.EnvVars,
		AutoResume: n.AutoResume.Enabled,
	}
	if n.AutoPause && isFalse(n.AutoPauseMemory) {
		s.Expiry = service.Shutdown
	} else if n.AutoPause {
		s.Expiry = service.Pause
	}
	if isFalse(n.Network.AllowPublicTraffic) {
		s.TrafficToken = "wanted"
	}
	switch {
	case len(n.VolumeMounts) > 0:
		return s, errVolumes()
	case len(n.IAM) > 0:
		return s, errSecrets()
	case n.MCP != nil:
		return s, service.Unsupported.Errorf("jetable does not support the mcp option; run the MCP server as a command")
	case s.AutoResume && s.Expiry != service.Pause:
		return s, service.Invalid.Errorf("autoResume needs autoPause, with the memory kept")
	}
	if s.Notes, err = n.Network.notes(); err != nil {
		return s, err
	}
	s.Network, err = n.Network.narrowing(n.AllowInternet)
	return s, err
}

type network struct {
	AllowOut           []string                 `json:"allowOut,omitempty"`
	DenyOut            []string                 `json:"denyOut,omitempty"`
	Rules              map[string][]networkRule `json:"rules,omitempty"`
	AllowPublicTraffic *bool                    `json:"allowPublicTraffic,omitempty"`

	EgressProxy     map[string]json.RawMessage `json:"egressProxy,omitempty"`
	MaskRequestHost string                     `json:"maskRequestHost,omitempty"`
	HTTPSPorts      []uint16                   `json:"httpsPorts,omitempty"`
}

type networkRule struct {
	Transform transform `json:"transform"`
}

type transform struct {
	Headers map[string]string `json:"headers"`
}

// notes has how requests reach the sandbox's ports.
func (n network) notes() (map[string]string, error) {
	notes := map[string]string{}
	if n.MaskRequestHost != "" {
		notes[inside.MaskNote] = n.MaskRequestHost
		host := inside.Masked(service.Sandbox{Notes: notes}, 80)
		if parsed, err := url.Parse("//" + host); err != nil || parsed.Host != host || len(host) > 260 || !httpguts.ValidHostHeader(host) {
			return nil, service.Invalid.Errorf("maskRequestHost must be a host name and perhaps a port, such as localhost:${PORT}")
		}
	}
	if len(n.HTTPSPorts) > 0 {
		ports, _ := json.Marshal(n.HTTPSPorts) // numbers always have a form in JSON
		notes[inside.HTTPSNote] = string(ports)
	}
	return notes, nil
}

func (n network) narrowing(allowInternet *bool) (service.Network, error) {
	out := service.Network{Allow: n.AllowOut, Deny: n.DenyOut, Offline: isFalse(allowInternet)}
	switch {
	case n.EgressProxy != nil:
		return out, service.Unsupported.Errorf("jetable does not support egressProxy; the server follows its own HTTPS_PROXY")
	case len(n.Rules) > 0:
		out.Headers = map[string]map[string]string{}
	}
	for host, rules := range n.Rules {
		out.Headers[host] = map[string]string{}
		for _, rule := range rules {
			maps.Copy(out.Headers[host], rule.Transform.Headers)
		}
		for _, value := range out.Headers[host] {
			if strings.Contains(value, "${e2b.") {
				return out, errSecrets()
			}
		}
	}
	return out, nil
}

func networkOf(s service.Sandbox) *network {
	n := &network{AllowOut: s.Network.Allow, DenyOut: s.Network.Deny, AllowPublicTraffic: new(s.TrafficToken == ""), Rules: map[string][]networkRule{}}
	n.MaskRequestHost, n.HTTPSPorts = s.Notes[inside.MaskNote], inside.HTTPSPorts(s)
	for host, headers := range s.Network.Headers {
		n.Rules[host] = []networkRule{{transform{headers}}}
	}
	return n
}

// tag is the only one that snapshots and images have here.
const tag = ":default"

func untagged(name string) string { return strings.TrimSuffix(name, tag) }

// A description is what the API calls a Sandbox, a ListedSandbox or a SandboxDetail, by which fields are set.
type description struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	Alias       string `json:"alias"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`

	StartedAt  time.Time         `json:"startedAt"`
	EndAt      time.Time         `json:"endAt"`
	State      service.State     `json:"state"`
	CPUCount   int               `json:"cpuCount"`
	MemoryMB   int64             `json:"memoryMB"`
	DiskSizeMB int64             `json:"diskSizeMB"`
	Metadata   map[string]string `json:"metadata,omitempty"`

	Domain              string     `json:"domain,omitempty"`
	EnvdAccessToken     string     `json:"envdAccessToken,omitempty"`
	TrafficAccessToken  string     `json:"trafficAccessToken,omitempty"`
	AllowInternetAccess *bool      `json:"allowInternetAccess,omitempty"`
	Network             *network   `json:"network,omitempty"`
	Lifecycle           *lifecycle `json:"lifecycle,omitempty"`
}

type lifecycle struct {
	OnTimeout  string `json:"onTimeout"`
	AutoResume bool   `json:"autoResume"`
}

func (c call) listed(s service.Sandbox) description {
	return description{
		SandboxID: s.ID, TemplateID: cmp.Or(s.Built.TemplateID, s.Snapshot, s.Template), Alias: s.Template, ClientID: "jetable", EnvdVersion: c.EnvdVersion,
		StartedAt: s.Started.UTC(), EndAt: s.Deadline.UTC(), State: s.State,
		CPUCount: s.CPUs, MemoryMB: s.Memory >> 20, DiskSizeMB: s.Disk >> 20, Metadata: s.Metadata,
	}
}

// connected always has a domain: without one the SDK would send the token to E2B's.
func (c call) connected(s service.Sandbox) description {
	d := c.listed(s)
	d.Domain, d.EnvdAccessToken, d.TrafficAccessToken = c.Domain(c.r), s.Token, s.TrafficToken
	return d
}

func (c call) detailed(s service.Sandbox) description {
	d := c.connected(s)
	d.AllowInternetAccess, d.Network, d.Lifecycle = new(!s.Network.Offline), networkOf(s), &lifecycle{"pause", s.AutoResume}
	if s.Expiry == service.Kill {
		d.Lifecycle.OnTimeout = "kill"
	}
	return d
}
