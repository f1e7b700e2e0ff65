//go:build external

package frameworks

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/rueidis"

	"github.com/corral-cache/corral/tests/harness"
)

// dotnet stands in for .NET's IDistributedCache. It sends the commands of RedisCache.cs
// in Microsoft.Extensions.Caching.StackExchangeRedis, for a value with an absolute
// expiry. As with StackExchange.Redis, the threads of a process share one connection.
type dotnet struct {
	t *testing.T
	// buffered reads as IBufferDistributedCache's TryGet does, and not as Get does.
	buffered bool

	mu      sync.Mutex
	clients map[string]rueidis.Client
}

func startDotnet(t *testing.T, buffered bool) []caller {
	d := &dotnet{t: t, buffered: buffered, clients: map[string]rueidis.Client{}}
	return slices.Repeat([]caller{d.call}, herdSize)
}

func (d *dotnet) connect(o order) (rueidis.Client, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := o.addr + " " + o.pool
	if client := d.clients[name]; client != nil {
		return client, nil
	}
	client, err := rueidis.NewClient(rueidis.ClientOption{
		InitAddress: []string{o.addr}, ForceSingleClient: true, PipelineMultiplex: -1,
		AlwaysPipelining: true, AlwaysRESP2: true, DisableCache: true, DisableRetry: true,
		// StackExchange.Redis also lets a minute pass before it pings.
		Dialer: net.Dialer{KeepAlive: time.Minute}, ConnWriteTimeout: harness.Patience,
	})
	if err != nil {
		return nil, err
	}
	d.t.Cleanup(client.Close)
	d.clients[name] = client
	return client, nil
}

func (d *dotnet) call(o order, query func() string) (string, error) {
	client, err := d.connect(o)
	if err != nil {
		return "", err
	}
	key := "app:" + o.key // InstanceName comes first.
	if o.verb == "delete" {
		return "", client.Do(d.t.Context(), client.B().Unlink().Key(key).Build()).Error()
	}
	value, err := d.get(client, key)
	if !rueidis.IsRedisNil(err) {
		return value, err
	}
	row := query()
	return row, d.set(client, key, row, int64(o.ttl))
}

func (d *dotnet) get(client rueidis.Client, key string) (string, error) {
	read := client.B().Hmget().Key(key).Field("absexp", "sldexp")
	if d.buffered {
		replies := client.DoMulti(d.t.Context(), read.Build(), client.B().Hget().Key(key).Field("data").Build())
		return replies[1].ToString()
	}
	fields, err := client.Do(d.t.Context(), read.Field("data").Build()).ToArray()
	if err != nil {
		return "", err
	}
	return fields[2].ToString()
}

func (d *dotnet) set(client rueidis.Client, key, value string, ttl int64) error {
	const secondsBefore1970, ticksPerSecond = 62_135_596_800, 10_000_000
	expiry := strconv.FormatInt((secondsBefore1970+time.Now().Unix()+ttl)*ticksPerSecond, 10)
	fields := client.B().Hmset().Key(key).FieldValue()
	replies := client.DoMulti(d.t.Context(),
		fields.FieldValue("absexp", expiry).FieldValue("sldexp", "-1").FieldValue("data", value).Build(),
		client.B().Expire().Key(key).Seconds(ttl).Build())
	return errors.Join(replies[0].Error(), replies[1].Error())
}
