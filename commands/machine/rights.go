package machine

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
)

// Each node reads its own ACL file, and a replay may come years after it has changed. So a
// command whose result depends on its caller's rights takes those into the log with it.

// SetRights limits the session's scripts and lists of keys; nil is no limit. Under rules 1 the
// log cannot hold rights, so the server must then refuse the commands that AsksRights.
func (s *Session) SetRights(rights commands.Rights) { s.call.Rights = rights }

// packRights puts the session's rights before its payload, if one of the commands asks for them.
func (s *Session) packRights(reqs []commands.Request) {
	asks := func(req commands.Request) bool { return req.Cmd.AsksRights() }
	if s.call.Rights == nil || !slices.ContainsFunc(reqs, asks) {
		return
	}
	head := payload{rightsPayload}
	head.putBytes([]byte(s.call.Rights.Encoded()))
	s.payload = slices.Insert(s.payload, 0, head...)
}

// maxKeptRights bounds the rights that are kept decoded, in bytes of their rules.
const maxKeptRights = 256 << 10

// keptRights spare the writer from decoding the same rights for each script.
type keptRights struct {
	byRules map[string]*acl.Rights
	size    int
}

func (k *keptRights) decode(encoded []byte) (commands.Rights, error) {
	if rights := k.byRules[string(encoded)]; rights != nil {
		return rights, nil
	}
	rights, err := acl.Decode(string(encoded))
	if err != nil {
		return nil, rules.Unknown("a rule of a script's caller (%v)", err)
	}
	if k.byRules == nil || k.size > maxKeptRights {
		*k = keptRights{byRules: map[string]*acl.Rights{}}
	}
	k.byRules[string(encoded)] = rights
	k.size += len(encoded)
	return rights, nil
}
