package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"
)

type statusCmd struct {
	All  bool `env:"-" help:"Fail unless every member is up, has caught up and votes."`
	JSON bool `env:"-" name:"json" help:"Print the members as JSON."`
	connectFlags
}

// A member is one record of RAFT MEMBERS.
type member struct {
	ID           string `redis:"id" json:"id"`
	Self         bool   `redis:"self" json:"self"`
	Role         string `redis:"role" json:"role"`
	State        string `redis:"state" json:"state"`
	LogIndex     uint64 `redis:"log-index" json:"log_index"`
	DownMillis   int64  `redis:"down-ms" json:"down_ms"`
	Addr         string `redis:"addr" json:"addr"`
	PeerAddr     string `redis:"peer-addr" json:"peer_addr"`
	SentinelAddr string `redis:"sentinel-addr" json:"sentinel_addr"`
	Version      string `redis:"version" json:"version"`
}

func (c *statusCmd) Run(ctx context.Context) error {
	members, err := c.members(ctx)
	if err != nil {
		return err
	}
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(members)
	} else {
		err = printMembers(members)
	}
	return cmp.Or(err, c.judge(members))
}

func (c *statusCmd) members(ctx context.Context) ([]member, error) {
	client, err := c.connect(ctx, 0)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	records := redis.NewMapStringStringSliceCmd(ctx, "RAFT", "MEMBERS")
	if err := client.Process(ctx, records); err != nil {
		return nil, err
	}
	members := make([]member, len(records.Val()))
	for i, record := range records.Val() {
		if err := redis.NewMapStringStringResult(record, nil).Scan(&members[i]); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func printMembers(members []member) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tROLE\tSTATE\tLOG\tCLIENTS\tPEERS\tSENTINEL\tVERSION")
	for _, m := range members {
		row := []string{m.ID, m.Role, m.State, fmt.Sprint(m.LogIndex), m.Addr, m.PeerAddr, m.SentinelAddr, m.Version}
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// judge names the node that was asked if that is unwell, since it then knows little of the others.
func (c *statusCmd) judge(members []member) (trouble error) {
	for _, m := range members {
		switch {
		case m.State == "up":
		case m.Self:
			return fmt.Errorf("the node at %s is %s", c.Addr, m.State)
		case c.All:
			trouble = fmt.Errorf("the member %s is %s", cmp.Or(m.Addr, m.ID), m.State)
		}
	}
	return trouble
}
