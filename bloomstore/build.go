package bloomstore

import "github.com/corral-cache/corral/cachestore/object"

// A Build is a rebuild in progress: the filter that is to replace another.
type Build struct {
	// ID tells this build from an earlier one under the same name.
	ID     uint64
	Filter *Filter
}

// Kind returns [object.Build].
func (b *Build) Kind() object.Kind { return object.Build }

// Size returns the bytes held.
func (b *Build) Size() int64 { return b.Filter.Size() }

// Clone is as cheap as [Filter.Clone].
func (b *Build) Clone() object.Value { return &Build{ID: b.ID, Filter: b.Filter.clone()} }

// Encode writes the build, for DecodeBuild.
func (b *Build) Encode(e *object.Encoder) {
	e.Uint(b.ID)
	b.Filter.Encode(e)
}

// DecodeBuild reads a *Build.
func DecodeBuild(d *object.Decoder) object.Value {
	return &Build{ID: d.Uint(), Filter: decodeFilter(d)}
}
