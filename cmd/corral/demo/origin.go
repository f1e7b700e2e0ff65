package demo

import (
	"sync/atomic"
	"time"
)

// An origin stands in for a database: each query takes a while, and only so
// many run at once.
type origin struct {
	delay       time.Duration
	connections chan struct{}
	loads       atomic.Int64
}

func newOrigin(delay time.Duration) *origin {
	return &origin{delay: delay, connections: make(chan struct{}, originConnections)}
}

// load returns a product, or "" if there is none of that id.
func (o *origin) load(id int) string {
	o.loads.Add(1)
	o.connections <- struct{}{}
	time.Sleep(o.delay)
	<-o.connections
	return product(id)
}

func product(id int) string {
	if id >= products {
		return ""
	}
	return `{"name":"lasso"}`
}
