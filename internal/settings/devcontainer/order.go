package devcontainer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const mostFeatures = 64

// unversioned is a feature's source without its tag or digest.
func unversioned(source string) string {
	return regexp.MustCompile(`(:[^/]*|@[^/]*)$`).ReplaceAllString(source, "")
}

// FeatureRules let features download: from GitHub, and from the makers of the tools that the official ones install.
func FeatureRules() []string {
	rules := []string{"@github-read"}
	for host := range strings.FieldsSeq(`packages.microsoft.com download.docker.com dl.k8s.io cdn.dl.k8s.io get.helm.sh cli.github.com
		keyserver.ubuntu.com keys.openpgp.org nodejs.org dl.yarnpkg.com go.dev dl.google.com www.python.org static.rust-lang.org
		get.sdkman.io api.sdkman.io broker.sdkman.io services.gradle.org builds.dotnet.microsoft.com releases.hashicorp.com
		awscli.amazonaws.com cache.ruby-lang.org www.php.net storage.googleapis.com/minikube/*`) {
		rules = append(rules, "GET "+host)
	}
	return rules
}

// Resolve returns the features, with those that they depend on, in the order of their installation.
// fetch returns the FeatureFile of one that is not local.
func (c *Config) Resolve(fetch func(source string) (string, error)) ([]Feature, error) {
	var pending []Feature
	for queue := slices.Clone(c.Features); len(queue) > 0; queue = queue[1:] {
		w, err := queue[0], error(nil)
		if slices.ContainsFunc(pending, func(f Feature) bool { return unversioned(f.Source) == unversioned(w.Source) }) {
			continue // the file's own version and options come first
		} else if len(pending) == mostFeatures {
			return nil, fmt.Errorf("there are over %d features; leave some out", mostFeatures)
		}
		if !w.IsLocal() {
			if w.Manifest, err = fetch(w.Source); err != nil {
				return nil, fmt.Errorf("cannot get the feature %s: %w", w.Source, err)
			}
		}
		f, err := c.parseFeature(w, w.Manifest)
		if err != nil {
			return nil, err
		}
		for _, need := range f.needs {
			f.after = append(f.after, unversioned(need.Source))
		}
		pending, queue = append(pending, f), append(queue, f.needs...)
	}
	rank := func(f Feature) int {
		return slices.IndexFunc(slices.Concat(c.Order, []string{f.Source}), func(id string) bool { return unversioned(c.featureSource(id)) == unversioned(f.Source) })
	}
	slices.SortStableFunc(pending, func(a, b Feature) int { return rank(a) - rank(b) })
	return inOrder(pending)
}

// inOrder takes, again and again, the first feature that waits for no other.
func inOrder(pending []Feature) (ordered []Feature, err error) {
	for len(pending) > 0 {
		next := slices.IndexFunc(pending, func(f Feature) bool {
			return !slices.ContainsFunc(pending, func(other Feature) bool {
				return other.Source != f.Source && slices.Contains(f.after, unversioned(other.Source))
			})
		})
		if next < 0 {
			return nil, fmt.Errorf("the feature %s waits for others that wait for each other; leave one out", pending[0].Source)
		}
		ordered = append(ordered, pending[next])
		pending = slices.Delete(pending, next, next+1)
	}
	return ordered, nil
}
