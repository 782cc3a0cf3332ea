package e2b

import (
	"cmp"
	"math"
	"net/http"
	"net/url"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/service/inside"
	"github.com/jetable/jetable/internal/serve/template"
)

func (c call) requestBuild() error {
	body, err := read[struct {
		Name     string   `json:"name"`
		Alias    string   `json:"alias"`
		Tags     []string `json:"tags"`
		CPUCount uint16   `json:"cpuCount"`
		MemoryMB uint32   `json:"memoryMB"`
	}](c)
	if err != nil {
		return err
	}
	wanted := template.Build{Name: cmp.Or(body.Name, body.Alias), CPUs: int(body.CPUCount), Memory: int64(body.MemoryMB) << 20}
	b, err := c.Templates.Request(c.r.Context(), c.tenant, wanted, body.Tags)
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusAccepted, c.describeTemplate([]template.Build{b}))
}

// offerUpload gives an address that needs no key, since the SDK sends none there.
func (c call) offerUpload() error {
	present, signature, err := c.Templates.Offer(c.tenant, c.id(), c.r.PathValue("hash"))
	if err != nil {
		return err
	}
	address := url.URL{Scheme: "http", Host: c.r.Host, Path: c.r.URL.Path, RawQuery: url.Values{"tenant": {c.tenant.Name}, "signature": {signature}}.Encode()}
	if c.r.TLS != nil || c.r.Header.Get("X-Forwarded-Proto") == "https" {
		address.Scheme = "https"
	}
	return reply(c.w, http.StatusCreated, struct {
		Present bool   `json:"present"`
		URL     string `json:"url"`
	}{present, address.String()})
}

func (c Config) uploader(r *http.Request) (service.Tenant, error) {
	t, err := c.Templates.Signer(r.URL.Query().Get("tenant"), r.PathValue("id"), r.PathValue("hash"), r.URL.Query().Get("signature"))
	if err != nil {
		return t, err
	}
	return t, c.Service.Charge(r.Context(), t.Name, service.API)
}

func (c call) upload() error {
	if c.r.ContentLength < 0 {
		return service.Kind(http.StatusLengthRequired).Errorf("an upload must state its length")
	}
	body, err := inside.Upload(c.w, c.r, c.Service.Limits.Upload, false)
	if err != nil {
		return err
	}
	body = inside.Impatient(c.w, body, template.UploadPatience)
	return c.done(c.Templates.Upload(c.r.Context(), c.tenant, c.r.PathValue("hash"), c.r.ContentLength, body))
}

type registryLogin struct {
	Type               string `json:"type"`
	Username           string `json:"username"`
	Password           string `json:"password"`
	ServiceAccountJSON string `json:"serviceAccountJson"`
}

func (c call) startBuild() error {
	body, err := read[struct {
		FromImage    string          `json:"fromImage"`
		FromTemplate string          `json:"fromTemplate"`
		Login        registryLogin   `json:"fromImageRegistry"`
		Steps        []template.Step `json:"steps"`
		StartCmd     string          `json:"startCmd"`
		ReadyCmd     string          `json:"readyCmd"`
		Force        bool            `json:"force"`
	}](c)
	if err != nil {
		return err
	}
	r := template.Recipe{Image: body.FromImage, Template: body.FromTemplate, Steps: body.Steps, Start: body.StartCmd, Check: body.ReadyCmd, Force: body.Force}
	switch login := body.Login; login.Type {
	case "", "registry":
		r.User, r.Password = login.Username, login.Password
	case "gcp":
		r.User, r.Password = "_json_key", login.ServiceAccountJSON
	default:
		return service.Unsupported.Errorf("jetable does not take %.16q keys; use fromImage, with the username AWS and what `aws ecr get-login-password` prints", login.Type)
	}
	if err := c.Templates.Start(c.r.Context(), c.tenant, c.id(), c.r.PathValue("build"), r); err != nil {
		return err
	}
	c.w.WriteHeader(http.StatusAccepted)
	return nil
}

func (c call) buildStatus() error {
	type reason struct {
		Message string `json:"message"`
		Step    string `json:"step,omitempty"`
	}
	offset, offsetErr := c.number("logsOffset", 0)
	limit, limitErr := c.number("limit", pageSize)
	if err := cmp.Or(offsetErr, limitErr); err != nil {
		return err
	}
	b, entries, err := c.Templates.Progress(c.tenant, c.id(), c.r.PathValue("build"), int(min(offset, math.MaxInt32)), int(min(limit, pageSize)))
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusOK, struct {
		TemplateID string           `json:"templateID"`
		BuildID    string           `json:"buildID"`
		Status     template.Status  `json:"status"`
		LogEntries []template.Entry `json:"logEntries"`
		Logs       []string         `json:"logs"`
		Reason     reason           `json:"reason,omitzero"`
	}{b.TemplateID, b.ID, b.Status, entries, []string{}, reason{b.Failure, b.FailedStep}})
}
