package client

import "context"

// Invalidate says that the keys' rows have changed; call it after the commit.
// Readers go on getting the old value, without waiting, until one of them has
// reloaded it. Use [Client.Delete] where they must not.
func (c *Client) Invalidate(ctx context.Context, keys ...string) error {
	return c.writeKeys(ctx, "INVALIDATE", keys)
}

// Delete says that the keys' rows have changed, and drops the old values; call
// it after the commit. A load that began earlier cannot bring them back.
func (c *Client) Delete(ctx context.Context, keys ...string) error {
	return c.writeKeys(ctx, "DEL", keys)
}

// Announce says that key's row was created; call it after the commit. It adds
// item to the filter that guards the key, and drops the key's absent marker.
// The item is the key without the guard's prefix. Until Announce has succeeded
// the filter may hide the row, so retry it after an error.
func (c *Client) Announce(ctx context.Context, key, filter, item string) error {
	key = c.prefix.add(key)
	return c.write(func() { c.local.Drop(key) }, func() error {
		return c.server.do(ctx, []any{"BF.ADD", c.prefix.add(filter), item}, []any{"DEL", key})
	})
}

// InvalidateTags is [Client.Invalidate] for everything that carries one of the tags,
// and for every running load that turns out to.
func (c *Client) InvalidateTags(ctx context.Context, tags ...string) error {
	return c.writeTags(ctx, "TAG.INVALIDATE", tags)
}

// DeleteTags is [Client.Delete] for everything that carries one of the tags, and
// for every running load that turns out to.
func (c *Client) DeleteTags(ctx context.Context, tags ...string) error {
	return c.writeTags(ctx, "TAG.DEL", tags)
}

// FlushTags is [Client.DeleteTags] for every tag, under any KeyPrefix. Values that have none stay.
func (c *Client) FlushTags(ctx context.Context) error {
	return c.write(c.local.CatchUp, func() error { return c.server.do(ctx, []any{"TAG.FLUSH"}) })
}

// InvalidatePrefix is [Client.Invalidate] for every key that begins with prefix,
// which may not be empty. It takes time as [Client.DeletePrefix] does.
func (c *Client) InvalidatePrefix(ctx context.Context, prefix string) (int64, error) {
	return c.writePrefix(ctx, "PREFIX.INVALIDATE", prefix)
}

// DeletePrefix is [Client.Delete] for every key that begins with prefix, which may
// not be empty. It returns how many held a value.
//
// Among millions of keys that takes seconds, so it waits until ctx ends, or for ten
// minutes, whatever [Options.ReplyTimeout] is. After an error some keys may be left;
// it is safe to call again.
func (c *Client) DeletePrefix(ctx context.Context, prefix string) (int64, error) {
	return c.writePrefix(ctx, "PREFIX.DEL", prefix)
}

// discard deletes a value that cannot be decoded. It leaves any other alone, so that the
// callers who have read the same one do not void each other's loads.
func (c *Client) discard(ctx context.Context, key, value string) {
	key = c.prefix.add(key)
	defer c.local.Drop(key)
	reply := c.server.send(ctx, 1, func(int) []any { return []any{"DELIFEQ", key, value} })[0]
	if isTooNew(reply) {
		_ = c.server.do(ctx, []any{"DEL", key}) // if the value stays, the caller loads past it
	}
}

func (c *Client) writeKeys(ctx context.Context, command string, keys []string) error {
	keys = mapKeys(keys, c.prefix.add)
	return c.write(func() { c.local.Drop(keys...) }, func() error { return c.server.each(ctx, command, keys) })
}

func (c *Client) writeTags(ctx context.Context, command string, tags []string) error {
	if len(tags) == 0 {
		return context.Cause(c.life)
	}
	args := []any{command}
	for _, tag := range tags {
		args = append(args, c.prefix.add(tag))
	}
	return c.write(c.local.CatchUp, func() error { return c.server.do(ctx, args) })
}

func (c *Client) writePrefix(ctx context.Context, command, prefix string) (n int64, err error) {
	if prefix != "" { // which the server must still refuse
		prefix = c.prefix.add(prefix)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(ErrClosed) })()
	err = c.write(c.local.CatchUp, func() (err error) {
		n, err = c.server.count(ctx, command, prefix)
		return err
	})
	return n, err
}

// write sends commands that change keys. This process must see its own write
// without waiting for the push, so forget stops the local copies from being served:
// after the reply, because until then they could be read from the server again, and
// even after an error, because the write may have happened.
func (c *Client) write(forget func(), send func() error) error {
	if c.life.Err() != nil {
		return ErrClosed
	}
	defer forget()
	return send()
}
