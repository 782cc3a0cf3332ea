package e2b

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jetable/jetable/internal/serve/service"
	"github.com/jetable/jetable/internal/serve/template"
)

type templateInfo struct {
	TemplateID  string          `json:"templateID"`
	BuildID     string          `json:"buildID"`
	BuildStatus template.Status `json:"buildStatus"`
	BuildCount  int             `json:"buildCount"`
	Names       []string        `json:"names"`
	Aliases     []string        `json:"aliases"`
	Tags        []string        `json:"tags"`
	Public      bool            `json:"public"`
	CreatedAt   time.Time       `json:"createdAt"`
	UpdatedAt   time.Time       `json:"updatedAt"`
	CPUCount    int             `json:"cpuCount"`
	MemoryMB    int64           `json:"memoryMB"`
	DiskSizeMB  int64           `json:"diskSizeMB"`
	EnvdVersion string          `json:"envdVersion"`
	// These are not kept, and clients need the fields.
	SpawnCount    int        `json:"spawnCount"`
	LastSpawnedAt *time.Time `json:"lastSpawnedAt"`
	CreatedBy     *string    `json:"createdBy"`

	Builds []buildInfo `json:"builds,omitempty"`
}

type buildInfo struct {
	BuildID    string          `json:"buildID"`
	Status     template.Status `json:"status"`
	CreatedAt  time.Time       `json:"createdAt"`
	UpdatedAt  time.Time       `json:"updatedAt"`
	FinishedAt time.Time       `json:"finishedAt,omitzero"`
	CPUCount   int             `json:"cpuCount"`
	MemoryMB   int64           `json:"memoryMB"`
}

func tagsOf(b template.Build) []string {
	return append([]string{}, slices.Sorted(maps.Keys(b.Tags))...)
}

// describeTemplate tells of a template's latest build that is ready, or else of its latest.
func (c call) describeTemplate(builds []template.Build) templateInfo {
	b := builds[max(0, slices.IndexFunc(builds, func(b template.Build) bool { return b.Status == template.Ready && len(b.Tags) > 0 }))]
	return templateInfo{
		TemplateID: b.TemplateID, BuildID: b.ID, BuildStatus: b.Status, BuildCount: len(builds),
		Names: []string{b.Name}, Aliases: []string{b.Name}, Tags: tagsOf(b),
		CreatedAt: builds[len(builds)-1].Created.UTC(), UpdatedAt: cmp.Or(b.Finished, b.Created).UTC(),
		CPUCount: b.CPUs, MemoryMB: b.Memory >> 20, DiskSizeMB: b.Disk >> 20, EnvdVersion: c.EnvdVersion,
	}
}

func (c call) templates() error {
	all, err := c.Templates.List(c.tenant)
	if err != nil {
		return err
	}
	return replyPage(c, all, 10_000, func(b []template.Build) string { return place(b[len(b)-1].Created, b[0].TemplateID) }, c.describeTemplate)
}

func (c call) template() error {
	builds, err := c.Templates.Builds(c.tenant, c.id())
	if err != nil {
		return err
	}
	info := c.describeTemplate(builds)
	for _, b := range builds {
		info.Builds = append(info.Builds, buildInfo{b.ID, b.Status, b.Created.UTC(), cmp.Or(b.Finished, b.Created).UTC(), b.Finished.UTC(), b.CPUs, b.Memory >> 20})
	}
	return reply(c.w, http.StatusOK, info)
}

// aliasOrTags answers two routes whose patterns overlap.
func (c call) aliasOrTags() error {
	switch {
	case c.id() == "aliases":
		return c.alias(c.r.PathValue("part"))
	case c.r.PathValue("part") == "tags":
		return c.tags()
	}
	return c.unsupported()
}

func (c call) alias(name string) error {
	id, public, err := c.Templates.Lookup(c.tenant, name)
	if err == nil && strings.Contains(name, ":") {
		_, err = c.Templates.Tagged(c.tenant, name)
	}
	if service.KindOf(err) == service.NotFound {
		if taken, none := c.tenant.FindSnapshot(c.r.Context(), untagged(name)); none == nil {
			id, err = taken.ID, nil
		}
	}
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusOK, struct {
		TemplateID string `json:"templateID"`
		Public     bool   `json:"public"`
	}{id, public})
}

func (c call) tags() error {
	type tagInfo struct {
		Tag       string    `json:"tag"`
		BuildID   string    `json:"buildID"`
		CreatedAt time.Time `json:"createdAt"`
	}
	builds, err := c.Templates.Builds(c.tenant, c.id())
	if err != nil {
		return err
	}
	var all []tagInfo
	for _, b := range slices.DeleteFunc(builds, func(b template.Build) bool { return b.Status != template.Ready }) {
		for _, tag := range tagsOf(b) {
			all = append(all, tagInfo{tag, b.ID, b.Tags[tag].UTC()})
		}
	}
	return reply(c.w, http.StatusOK, all)
}

type tagsRequest struct {
	Name   string   `json:"name"`
	Target string   `json:"target"`
	Tags   []string `json:"tags"`
}

func (c call) tag() error {
	body, err := read[tagsRequest](c)
	if err != nil {
		return err
	}
	b, err := c.Templates.Tag(c.r.Context(), c.tenant, body.Target, body.Tags)
	if err != nil {
		return err
	}
	return reply(c.w, http.StatusCreated, struct {
		BuildID string   `json:"buildID"`
		Tags    []string `json:"tags"`
	}{b.ID, append([]string{}, body.Tags...)})
}

func (c call) untag() error {
	body, err := read[tagsRequest](c)
	if err != nil {
		return err
	}
	return c.done(c.Templates.Untag(c.r.Context(), c.tenant, body.Name, body.Tags))
}

// removeTemplate also removes snapshots, which are templates to the API.
func (c call) removeTemplate() error {
	name := untagged(c.id())
	err := c.tenant.RemoveSnapshot(c.r.Context(), name)
	if service.KindOf(err) == service.NotFound && !strings.Contains(name, ":") { // whoever names one tag does not mean them all
		err = c.Templates.Remove(c.r.Context(), c.tenant, name)
	}
	return c.done(err)
}
