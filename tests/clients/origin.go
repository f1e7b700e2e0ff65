package clients

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/tests/harness"
)

// A Row tells a loader what to do, in the order of its fields.
type Row struct {
	Tags []string `json:"tags,omitempty"` // to add during the load
	// Inner is a fetch to make inside the loader. Its value is appended to each of Values.
	Inner *Request `json:"inner,omitempty"`
	// Throw is failure, for an exception whose type is named OriginFailure, or ordinary.
	Throw  string             `json:"throw,omitempty"`
	Text   string             `json:"text,omitempty"` // the exception's message
	Values map[string]*string `json:"values"`         // nil for a missing row
}

// Found returns the Row that gives each key the value.
func Found(keys []string, value string) Row {
	row := Row{Values: map[string]*string{}}
	for _, key := range keys {
		row.Values[key] = &value
	}
	return row
}

// An Origin is the database behind an application.
type Origin struct {
	URL     string
	queries atomic.Int64
}

// NewOrigin starts an origin that answers each query with query, which may block.
func NewOrigin(t harness.T, query func(keys []string) Row) *Origin {
	o := new(Origin)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.queries.Add(1)
		row := query(strings.Split(r.URL.Query().Get("keys"), ","))
		if row.Values == nil {
			row.Values = map[string]*string{}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(row) // the loader may have given up
	}))
	t.Cleanup(server.Close)
	o.URL = server.URL + "/rows"
	return o
}

// Queries returns how many queries have begun.
func (o *Origin) Queries() int { return int(o.queries.Load()) }
