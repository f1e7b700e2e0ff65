package bloomstore

import "github.com/corral-cache/corral/cachestore/object"

// A Build is a rebuild in progress: the filter that is to replace another.
type Build struct {
	// ID tells this build from an earlier one under the same name.
	ID     uint64
	Filter *Filter
}

// DumpBuild is the ID of a build that a dump is loaded into, so that the filter appears whole
// or not at all. No rebuild has it.
const DumpBuild = 0

// Kind returns [object.Build].
func (b *Build) Kind() object.Kind { return object.Build }

// Size returns the bytes held.
func (b *Build) Size() int64 { return b.Filter.Size() }

// Clone is as cheap as [Filter.Clone].
func (b *Build) Clone() object.Value {
	if b.ID == DumpBuild {
		for i := range b.Filter.layers {
			b.Filter.layers[i].shared = true // a chunk may change any of them
		}
	}
	return &Build{ID: b.ID, Filter: b.Filter.clone()}
}

// Encode writes the build, for DecodeBuild.
func (b *Build) Encode(e *object.Encoder) {
	e.Uint(b.ID)
	b.Filter.Encode(e)
}

// DecodeBuild reads a *Build.
func DecodeBuild(d *object.Decoder) object.Value {
	return &Build{ID: d.Uint(), Filter: decodeFilter(d)}
}
