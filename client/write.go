package client

import (
	"context"
	"fmt"
)

// Invalidate says that the keys' rows have changed; call it after the commit.
// Readers go on getting the old value, without waiting, until one of them has
// reloaded it. Use [Client.Delete] where they must not.
func (c *Client) Invalidate(ctx context.Context, keys ...string) error {
	return c.write(ctx, keys, len(keys), func(i int) []any { return []any{"INVALIDATE", keys[i]} })
}

// Delete says that the keys' rows have changed, and drops the old values; call
// it after the commit. A load that began earlier cannot bring them back.
func (c *Client) Delete(ctx context.Context, keys ...string) error {
	return c.write(ctx, keys, len(keys), func(i int) []any { return []any{"DEL", keys[i]} })
}

// Announce says that key's row was created; call it after the commit. It adds
// item to the filter that guards the key, and drops the key's absent marker.
// The item is the key without the guard's prefix. Until Announce has succeeded
// the filter may hide the row, so retry it after an error.
func (c *Client) Announce(ctx context.Context, key, filter, item string) error {
	cmds := [][]any{{"BF.ADD", filter, item}, {"DEL", key}}
	return c.write(ctx, []string{key}, len(cmds), func(i int) []any { return cmds[i] })
}

// write sends commands that change keys. This process must see its own write
// without waiting for the push, so the local copies go too: after the reply,
// because until then they could be read from the server again, and even after
// an error, because the write may have happened.
func (c *Client) write(ctx context.Context, keys []string, n int, args func(i int) []any) error {
	if c.life.Err() != nil {
		return ErrClosed
	}
	defer c.local.Drop(keys...)
	for _, cmd := range c.server.send(ctx, n, args) {
		if err := cmd.Err(); err != nil {
			return fmt.Errorf("corral: %s %q: %w", cmd.Args()[0], cmd.Args()[1], err)
		}
	}
	return nil
}
