package push

import (
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

// MonitorCommands show a client the commands of the others.
var MonitorCommands = []local.Command[*Client]{
	local.Declare("monitor", "", 1, commands.NoMulti, monitor, "Shows each command that this node's clients send, and those of their scripts, until RESET."),
}

// monitors are the clients that have sent MONITOR.
type monitors struct {
	count atomic.Int32

	mu      sync.Mutex
	clients set[*Client]
}

func monitor(c *Client, _ [][]byte) error {
	c.setMonitoring(true)
	c.Out.OK()
	return nil
}

func (c *Client) setMonitoring(on bool) {
	if on == c.monitoring {
		return
	}
	c.monitoring = on
	m := &c.hub.monitors
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.clients == nil {
		m.clients = set[*Client]{}
	}
	if on {
		m.clients[c] = struct{}{}
	} else {
		delete(m.clients, c)
	}
	m.count.Store(int32(len(m.clients)))
}

// Monitored reports whether anyone listens for Trace.
func (h *Hub) Monitored() bool { return h.monitors.count.Load() > 0 }

// Trace posts lines of MONITOR, which are encoded already. It keeps them.
func (h *Hub) Trace(lines []byte) {
	m, p := &h.monitors, &message{kind: traced, body: lines}
	m.mu.Lock()
	defer m.mu.Unlock()
	for c := range m.clients {
		c.post(p)
	}
}
