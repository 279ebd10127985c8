// Package config reads a team's trust settings, and holds reports to them.
package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/releaseproof/releaseproof/internal/manifest"
	"github.com/releaseproof/releaseproof/pkg/report"
)

// Kind is the kind of a config file.
const Kind = "TrustConfig"

// CheckConfig is the id of the check that a config file adds.
const CheckConfig = "config"

// File is a config file. Its paths are relative to its own folder.
type File struct {
	APIVersion   string                  `json:"apiVersion"`
	Kind         string                  `json:"kind"`
	Environments map[string]*Environment `json:"environments"`

	name string
}

// Environment is what must hold in one environment.
type Environment struct {
	Signature
	Approvals Approvals `json:"approvals,omitzero"`
	Allow     string    `json:"allow,omitempty"`
	// ClusterUIDs are the UIDs of the kube-system namespaces of the environment's clusters.
	ClusterUIDs    []string `json:"clusterUIDs,omitempty"`
	RequiredChecks []string `json:"requiredChecks,omitempty"`
}

// Signature says whose signature a release needs.
type Signature struct {
	Keys           []string `json:"keys,omitempty"`
	Identity       string   `json:"certificateIdentity,omitempty"`
	IdentityRegexp string   `json:"certificateIdentityRegexp,omitempty"`
	Issuer         string   `json:"certificateOIDCIssuer,omitempty"`
	IssuerRegexp   string   `json:"certificateOIDCIssuerRegexp,omitempty"`
	TrustedRoot    string   `json:"trustedRoot,omitempty"`
}

// IsKeyless reports whether any part of an identity is named.
func (s Signature) IsKeyless() bool { return s.Identity+s.IdentityRegexp+s.Issuer+s.IssuerRegexp != "" }

// IsSet reports whether a signature is asked for.
func (s Signature) IsSet() bool { return len(s.Keys) > 0 || s.IsKeyless() }

// Approvals says whose approval a release needs.
type Approvals struct {
	Log          string   `json:"log,omitempty"`
	ApproverKeys []string `json:"approverKeys,omitempty"`
	Minimum      int      `json:"minimum,omitempty"`
	Head         string   `json:"head,omitempty"`
	ConfigHub    bool     `json:"confighub,omitempty"`
}

// IsSet reports whether any approval setting is given.
func (a Approvals) IsSet() bool {
	return a.Log != "" || len(a.ApproverKeys) > 0 || a.Minimum != 0 || a.Head != "" || a.ConfigHub
}

var (
	releaseChecks = []string{report.CheckDigest, report.CheckChecksums, report.CheckSignature, report.CheckApproval}
	clusterChecks = []string{report.CheckDrift, report.CheckInventory, report.CheckPods, report.CheckHealth, report.CheckDelivery}
)

// Parse reads a config file.
func Parse(name string, data []byte) (*File, error) {
	f := &File{name: name}
	if err := manifest.DecodeOwn(name, data, report.APIVersion, Kind, f); err != nil {
		return nil, err
	}
	if len(f.Environments) == 0 {
		return nil, fmt.Errorf("%s names no environments; add one", name)
	}
	known := slices.Concat(releaseChecks, clusterChecks)
	for environment, e := range f.Environments {
		if e == nil {
			return nil, fmt.Errorf("%s: environment %s is empty; check its indentation, or write {} for no settings", name, environment)
		}
		for _, check := range e.RequiredChecks {
			if !slices.Contains(known, check) {
				return nil, fmt.Errorf("%s: requiredChecks: %q is no check; %s", name, check, manifest.Suggest(check, known))
			}
		}
		paths := []*string{&e.TrustedRoot, &e.Allow, &e.Approvals.Log}
		for _, keys := range [][]string{e.Keys, e.Approvals.ApproverKeys} {
			for i := range keys {
				paths = append(paths, &keys[i])
			}
		}
		for _, path := range paths {
			if *path != "" && !filepath.IsAbs(*path) && !strings.Contains(*path, "://") {
				*path = filepath.Join(filepath.Dir(name), *path)
			}
		}
	}
	return f, nil
}

// Environment returns one environment's settings. A nil File has none, and returns nil.
func (f *File) Environment(name string) (*Environment, error) {
	if f == nil {
		return nil, nil
	}
	names := slices.Sorted(maps.Keys(f.Environments))
	if name == "" {
		return nil, fmt.Errorf("%s holds settings for each environment; pass --environment, with one of %s", f.name, strings.Join(names, ", "))
	}
	if f.Environments[name] == nil {
		return nil, fmt.Errorf("%s has no environment %q; %s", f.name, name, manifest.Suggest(name, names))
	}
	return f.Environments[name], nil
}

// Enforce returns the findings that keep a report from passing on the wrong cluster, or without a
// check that must run. A command answers only for the checks that it has.
func (e *Environment) Enforce(r *report.Report) []report.Finding {
	var findings []report.Finding
	if r.Cluster != nil && len(e.ClusterUIDs) > 0 && !slices.Contains(e.ClusterUIDs, r.Cluster.UID) {
		f := report.Finding{
			Result: report.Fail, Type: "wrong-cluster", Want: e.ClusterUIDs, Got: r.Cluster.UID,
			Message: "this is none of the environment's clusters", Next: "check --context and --environment",
		}
		if r.Cluster.UID == "" {
			f.Result, f.Got, f.Message, f.Next = report.Blocked, nil, "which cluster this is cannot be told", "use a login that may get the kube-system namespace"
		}
		findings = append(findings, f)
	}
	partial := len(r.Inputs.OnlyNamespaces)+len(r.Inputs.ExcludedKinds) > 0
	for _, check := range r.Checks {
		// Delivery does not run for a release with no controller's objects, and that is no gap.
		idle := check.ID == report.CheckDelivery && !slices.Contains(r.Inputs.Skipped, check.ID)
		if slices.Contains(e.RequiredChecks, check.ID) &&
			(check.Result == report.NotRun && !idle || partial && slices.Contains(clusterChecks, check.ID)) {
			findings = append(findings, report.Finding{
				Result: report.Blocked, Type: "required-check", Path: check.ID, Message: "must run in full in this environment, and did not",
				Next: "drop the flags that skip or narrow it, or supply what it needs",
			})
		}
	}
	return findings
}
