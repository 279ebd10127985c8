package preflight

import (
	"fmt"
	"strings"
	"testing"

	"github.com/releaseproof/releaseproof/pkg/facts"
)

func bindingsOf(entries ...string) string {
	return "{apiVersion: releaseproof.dev/v1, kind: FactBindings, bindings: [" + strings.Join(entries, ", ") + "]}"
}

func binding(id, wording, answer string) string {
	return fmt.Sprintf("{id: %s, wordingDigest: '%s', %s}", id, Requirement{Wording: wording}.WordingDigest(), answer)
}

func TestFrozenBindingsStillAnswer(t *testing.T) {
	given{
		file:     recordRequiring(prose("ready", "The cluster is ready for training."), prose("quota", "The account has quota.")),
		bindings: read(t, "testdata/bindings-v1.yaml"),
	}.expect(t, "ready=pass quota=warn", "confirmed with the provider")
}

func TestExampleAnswersTheWordingInItsComments(t *testing.T) {
	example := read(t, "../../examples/bindings.yaml")
	var items []string
	lines := strings.Split(example, "\n")
	for i, line := range lines {
		if id, isEntry := strings.CutPrefix(line, "  - id: "); isEntry {
			items = append(items, prose(id, strings.TrimPrefix(lines[i-1], "  # ")))
		}
	}
	given{file: recordRequiring(items...), bindings: example}.expect(t, "capacity=fail runtime=pass quota=warn", "")
}

func TestBindings(t *testing.T) {
	const (
		passes, fails, unseen = "checks: [{service: eks}]", "checks: [{service: gke}]", "checks: [{constraint: {name: OS.grub.x, value: z}}]"
		excepted              = "exception: {reason: moving soon, expires: 2030-01-31}"
	)
	inProse := recordRequiring(prose("a", "Be ready."))
	typed := recordOf("lifecycle: {targetFacts: {declared: {requiredNamespaces: [{name: shop, purpose: Here.}, {name: bank, purpose: Here.}]}}}")
	for name, c := range map[string]struct {
		file        string
		entries     []string
		want, words string
	}{
		"answers":                     {inProse, []string{binding("a", "Be ready.", passes)}, "a=pass", ""},
		"left empty":                  {inProse, []string{binding("a", "Be ready.", "checks: []")}, "a=blocked", ""},
		"another id":                  {inProse, []string{binding("b", "Be ready.", passes)}, "a=blocked", ""},
		"another wording":             {inProse, []string{binding("a", "Be set.", passes+", "+excepted)}, "a=blocked", "wording has changed"},
		"one id in two records":       {inProse, []string{binding("a", "Be ready.", passes), binding("a", "Be set.", fails)}, "a=pass", ""},
		"an excepted failure":         {inProse, []string{binding("a", "Be ready.", fails+", "+excepted)}, "a=warn", "moving soon"},
		"an exception alone":          {inProse, []string{binding("a", "Be ready.", excepted)}, "a=warn", "not checked"},
		"no exception for the unseen": {inProse, []string{binding("a", "Be ready.", unseen+", "+excepted)}, "a=blocked", ""},
		"checks only add":             {typed, []string{binding("shop", "Here.", fails), binding("bank", "Here.", passes)}, "shop=fail bank=fail", ""},
		"lost checks are not silent":  {typed, []string{binding("shop", "There.", fails)}, "shop=warn bank=fail", "not applied"},
	} {
		t.Run(name, func(t *testing.T) { given{file: c.file, bindings: bindingsOf(c.entries...)}.expect(t, c.want, c.words) })
	}

	t.Run("an exception expires", func(t *testing.T) {
		list := given{file: inProse, bindings: bindingsOf(binding("a", "Be ready.", fails+", "+excepted))}.requirements(t)
		expect(t, judge(list, cluster(), facts.Options{}, today.AddDate(0, 0, 1)), "a=fail", "expired on 2030-01-31")
	})
}

func TestBadBindings(t *testing.T) {
	for entry, want := range map[string]string{
		"{wordingDigest: x}":                                             "give the requirement's id",
		"{id: a, wordingDigest: x}":                                      "wordingDigest",
		binding("a", "", "cheks: []"):                                    `did you mean "checks"`,
		binding("a", "", "checks: [{cel: '1'}]"):                         "bindings[0]: checks[0]",
		binding("a", "", "exception: {expires: 2030-01-31}"):             "reason",
		binding("a", "", "exception: {reason: because}"):                 "is no date",
		binding("a", "", "exception: {reason: because, expires: never}"): "is no date",
	} {
		if _, err := ParseBindings("file", []byte(bindingsOf(entry))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v, want %q", entry, err, want)
		}
	}
}

func TestAStarterAnswersNothingUntilItIsFilledIn(t *testing.T) {
	g := given{file: recordRequiring(prose("'a: b'", "Be\nready: #now."), "{id: later, type: lifecycle-action}")}
	g.bindings = string(g.requirements(t).Starter())
	g.expect(t, "a:-b=blocked later=not-run", "no binding answers")
	g.bindings = strings.Replace(g.bindings, "checks: []", "checks: [{service: eks}]", 1)
	g.expect(t, "a:-b=pass later=not-run", "")

	answered := given{file: read(t, "testdata/gpu-record.yaml")}
	if file, err := ParseBindings("starter", answered.requirements(t).Starter()); err != nil || len(file.Bindings) > 0 {
		t.Errorf("built-in answers need no binding, and got %v, %v", file, err)
	}
}
