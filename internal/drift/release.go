package drift

import (
	"github.com/releaseproof/releaseproof/internal/manifest"
)

// Approved indexes a release's objects, once they are placed in their namespaces.
type Approved struct {
	Objects []manifest.Object
	byID    map[manifest.ID]manifest.Object
	byKind  map[[2]string][]manifest.Object
}

// NewApproved indexes objects.
func NewApproved(objects []manifest.Object) *Approved {
	a := &Approved{objects, make(map[manifest.ID]manifest.Object, len(objects)), map[[2]string][]manifest.Object{}}
	for _, o := range objects {
		id := o.ID()
		kind := [2]string{id.Group, id.Kind}
		a.byID[id], a.byKind[kind] = o, append(a.byKind[kind], o)
	}
	return a
}

// Get returns the release's object of an identity, or nil.
func (a *Approved) Get(id manifest.ID) manifest.Object { return a.byID[id] }

// OfKind returns the release's objects of a kind.
func (a *Approved) OfKind(group, kind string) []manifest.Object {
	return a.byKind[[2]string{group, kind}]
}
