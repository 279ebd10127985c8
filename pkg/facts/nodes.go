package facts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/releaseproof/releaseproof/pkg/report"
)

// NodeCheck selects ready, schedulable nodes, needs enough of them, and needs each to have what it
// names.
type NodeCheck struct {
	Selector map[string]string `json:"selector,omitempty"`
	// GPU selects only nodes with a GPU.
	GPU bool `json:"gpu,omitempty"`
	// Untainted selects only nodes that take a pod with no tolerations.
	Untainted bool `json:"untainted,omitempty"`
	// Minimum is 1 unless set.
	Minimum int `json:"minimum,omitempty"`

	Accelerator  string `json:"accelerator,omitempty"`
	OS           string `json:"os,omitempty"`
	Architecture string `json:"architecture,omitempty"`
	InstanceType string `json:"instanceType,omitempty"`
	EFA          bool   `json:"efa,omitempty"`
	RDMA         bool   `json:"rdma,omitempty"`
	Driver       bool   `json:"driver,omitempty"`
	// Peermem says what it means that nvidia_peermem is seen to be absent.
	Peermem Need `json:"peermem,omitempty"`
}

// Need says how much something is needed.
type Need string

// With Required its absence fails, with Wanted it warns, and with Observed it passes. It must be
// seen either way.
const (
	Required Need = "required"
	Wanted   Need = "wanted"
	Observed Need = "observed"
)

func (c *NodeCheck) validate() error {
	if c.Peermem == "" {
		return nil
	}
	return oneOf("peermem", string(c.Peermem), []string{string(Required), string(Wanted), string(Observed)})
}

func (c *NodeCheck) needs() []part {
	if c.RDMA || c.Driver || c.Peermem != "" {
		return []part{{kind: kindNode}, {kind: kindModules}}
	}
	return []part{{kind: kindNode}}
}

func (n Node) usable() bool { return n.Ready && !n.Unschedulable }

// isSuppliedLabel reports whether the GPU operator or Node Feature Discovery sets a label.
func isSuppliedLabel(key string) bool {
	return strings.HasPrefix(key, "nvidia.com/") || strings.HasPrefix(key, labelNFD)
}

func (c *NodeCheck) selects(n Node, options Options) bool {
	for key, value := range c.Selector {
		got, labelled := n.Labels[key]
		if supplied := options.BeforeInstall && isSuppliedLabel(key) && !labelled && n.HasGPU(); !supplied && (!labelled || got != value) {
			return false
		}
	}
	return n.usable() && (!c.GPU || n.HasGPU()) &&
		(!c.Untainted || !slices.ContainsFunc(n.Taints, func(t Taint) bool { return t.Effect != "PreferNoSchedule" }))
}

func (c *NodeCheck) answer(s *Snapshot, options Options) []report.Finding {
	minimum, which := max(1, c.Minimum), "ready, schedulable"
	if c.GPU {
		which += " GPU"
	}
	f := report.Finding{Type: "nodes", Path: "nodes", Want: "at least " + report.Count(minimum, which+" node"), Next: "add such nodes, or label and uncordon them"}
	if len(c.Selector) > 0 {
		f.Path += " with " + labels.Set(c.Selector).String()
	}
	if why := s.Facts.gap(part{kind: kindNode}); why != "" {
		// An AICR snapshot measures one node, which answers what needs no labels or counts.
		if aspects := c.aspects(); s.Facts.Measurements != nil && len(c.Selector) == 0 && minimum == 1 && len(aspects) > 0 && !c.EFA {
			return judgeNodes([]Node{s.Facts.sampledNode()}, aspects, options)
		}
		return unknown(f, why)
	}
	selected := slices.DeleteFunc(slices.Clone(s.Facts.Nodes), func(n Node) bool { return !c.selects(n, options) })
	f.Got = fmt.Sprintf("%d, of %s in all", len(selected), report.Count(len(s.Facts.Nodes), "node"))
	f = judged(f, len(selected) >= minimum, "are there", "are too few")
	awaitsLabels := slices.ContainsFunc(slices.Collect(maps.Keys(c.Selector)), isSuppliedLabel)
	switch unlabelled := func(n Node) bool { return !c.selects(n, Options{}) }; {
	case f.Result == report.Fail && options.BeforeInstall && (awaitsLabels || c.GPU) &&
		slices.ContainsFunc(s.Facts.Nodes, func(n Node) bool { return n.usable() && !n.HasGPU() && !n.isKnownWithoutGPU() }):
		f.Result, f.Message, f.Next = report.Blocked, "may exist: some nodes' instance types are not known", "check again once the release has labelled them"
	case f.Result == report.Fail && awaitsLabels && !options.BeforeInstall:
		f.Next += "; on a fresh cluster, pass --before-install"
	case f.Result == report.Pass && slices.ContainsFunc(selected, unlabelled):
		f.Result, f.Message, f.Next = report.NotRun, "have GPUs by instance type, and the release will supply the label", ""
	}
	if aspects := c.aspects(); len(aspects) > 0 && f.Result.Holds() {
		return judgeNodes(selected, aspects, options)
	}
	return []report.Finding{f}
}

// aspect is one thing that each selected node must have.
type aspect struct {
	name, want, next string
	// observe returns the result for one node, and what was seen.
	observe func(Node, Options) (report.Result, string)
}

// judgeNodes makes one finding for all the nodes on which the same was seen.
func judgeNodes(nodes []Node, aspects []aspect, options Options) []report.Finding {
	const namesShown = 3
	messages := map[report.Result]string{
		report.Pass: "holds", report.Fail: "does not hold", report.Warn: "may not hold",
		report.Blocked: "is not known", report.NotRun: "will be supplied by the release",
	}
	var findings []report.Finding
	for _, a := range aspects {
		groups := map[[2]string][]string{}
		for _, n := range nodes {
			result, got := a.observe(n, options)
			groups[[2]string{string(result), got}] = append(groups[[2]string{string(result), got}], n.Name)
		}
		for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
			names, result := groups[key], report.Result(key[0])
			f := report.Finding{
				Result: result, Type: a.name, Object: report.Object{APIVersion: "v1", Kind: kindNode, Name: names[0]},
				Want: a.want, Got: key[1], Message: a.name + " " + messages[result], Next: a.next,
			}
			if others := names[1:]; len(others) > 0 {
				f.Message += fmt.Sprintf(" here and on %s, such as %s", report.Count(len(others), "more node"), strings.Join(others[:min(namesShown, len(others))], ", "))
			}
			if result == report.NotRun {
				f.Next = "check again after the install"
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// compared is the observation of a value that must equal another.
func compared(got string, holds bool) (report.Result, string) {
	switch {
	case got == "":
		return report.Blocked, "nothing shows it"
	case holds:
		return report.Pass, got
	}
	return report.Fail, got
}

func (c *NodeCheck) aspects() []aspect {
	const otherNodes = "use other nodes, or choose the variant for these"
	var all []aspect
	add := func(asked bool, a aspect) {
		if asked {
			all = append(all, a)
		}
	}
	add(c.Accelerator != "", aspect{"accelerator", c.Accelerator, otherNodes, c.observeAccelerator})
	add(c.OS != "", aspect{"os", c.OS, otherNodes, func(n Node, _ Options) (report.Result, string) {
		return compared(cmp.Or(n.OSImage, n.osID()), n.osID() == osID(c.OS))
	}})
	add(c.Architecture != "", aspect{"architecture", c.Architecture, otherNodes, func(n Node, _ Options) (report.Result, string) {
		return compared(n.Architecture, n.Architecture == c.Architecture)
	}})
	add(c.InstanceType != "", aspect{"instance type", c.InstanceType, otherNodes, func(n Node, _ Options) (report.Result, string) {
		return compared(n.instanceType(), n.instanceType() == c.InstanceType)
	}})
	add(c.EFA, aspect{"EFA", "allocatable " + deviceEFA, "attach EFA interfaces, and run the EFA device plugin", observeEFA})
	add(c.RDMA, aspect{"RDMA", "an RDMA device", "install the RDMA drivers and a device plugin", observeRDMA})
	add(c.Driver, aspect{"driver", "an NVIDIA driver", "install the driver, and GPU feature discovery to show it", observeDriver})
	add(c.Peermem != "", aspect{modulePeermem, "loaded, where the release enables RDMA",
		"load the module, and let Node Feature Discovery publish kernel.loadedmodule; --release shows whether it is needed", c.observePeermem})
	return all
}

func (c *NodeCheck) observeAccelerator(n Node, _ Options) (report.Result, string) {
	family, _ := n.family()
	byType := family.gpu + ", by instance type " + n.instanceType()
	switch product := n.product(); {
	case family.gpu != "" && (product == "" || namesModel(product, c.Accelerator) && !namesModel(family.gpu, c.Accelerator)):
		return compared(byType, namesModel(family.gpu, c.Accelerator))
	case n.isKnownWithoutGPU():
		return report.Fail, "no GPU, by instance type " + n.instanceType()
	default:
		return compared(product, namesModel(product, c.Accelerator))
	}
}

// supplied is the observation of what is absent before the release is installed.
const supplied = "not yet installed"

func observeEFA(n Node, options Options) (report.Result, string) {
	family, capable := n.family()
	switch {
	case n.Devices[deviceEFA] > 0:
		return report.Pass, fmt.Sprint(n.Devices[deviceEFA], " devices")
	case family.gpu != "" && !capable:
		return report.Fail, "instance type " + n.instanceType() + " has no EFA"
	case options.BeforeInstall && capable:
		return report.NotRun, n.instanceType() + " supports EFA; its device plugin is " + supplied
	case options.BeforeInstall:
		return compared("", false)
	}
	return report.Fail, "none allocatable"
}

func observeRDMA(n Node, options Options) (report.Result, string) {
	for _, device := range slices.Sorted(maps.Keys(n.Devices)) {
		if n.Devices[device] > 0 && (strings.HasPrefix(device, "rdma/") ||
			slices.Contains([]string{deviceEFA, "nvidia.com/hostdev", "nvidia.com/mlnxnics"}, device)) {
			return report.Pass, "allocatable " + device
		}
	}
	switch loaded, seen := n.Modules["ib_uverbs"]; {
	case loaded || n.Labels[labelNFD+"rdma.available"] == "true":
		return report.Pass, "the RDMA modules are loaded"
	case options.BeforeInstall:
		return report.NotRun, supplied
	case seen:
		return report.Fail, "no device, and ib_uverbs is not loaded"
	}
	return compared("", false)
}

func observeDriver(n Node, options Options) (report.Result, string) {
	switch loaded, seen := n.Modules["nvidia"]; {
	case seen && !loaded && !options.BeforeInstall:
		return report.Fail, "the nvidia module is not loaded"
	case n.Driver() != "":
		return report.Pass, n.Driver()
	case loaded || n.Devices[deviceGPU] > 0:
		return report.Pass, "loaded, of an unknown version"
	case options.BeforeInstall:
		return report.NotRun, supplied
	}
	return compared("", false)
}

func (c *NodeCheck) observePeermem(n Node, options Options) (report.Result, string) {
	switch loaded, seen := n.Modules[modulePeermem]; {
	case loaded:
		return report.Pass, "loaded"
	case options.BeforeInstall:
		return report.NotRun, supplied
	case !seen:
		return compared("", false)
	case c.Peermem == Required:
		return report.Fail, "not loaded"
	case c.Peermem == Wanted:
		return report.Warn, "not loaded; DMA-BUF can serve unless the release enables RDMA"
	}
	return report.Pass, "not loaded, and not needed: DMA-BUF can serve"
}
