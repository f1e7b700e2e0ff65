//go:build external

package feed_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/mysql"
	"github.com/corral-cache/corral/cmd/corral/feed/postgres"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
	"github.com/corral-cache/corral/tests/feed/origin"
)

// The scan stays at its first row until the migration is over. The table is more than the sockets can hold.
func aScanGivesWayToAMigration(t *testing.T, server *origin.Server) {
	d := server.NewDatabase(t)
	d.Run("CREATE TABLE notes (body text)", pick(server, "", "SET sql_log_bin = 0; ")+
		"INSERT INTO notes SELECT repeat('x', 30000) FROM "+d.Series(600)+pick(server, "", "; SET sql_log_bin = 1"))
	d.Publish("notes")
	file, err := mapping.Read(d.File("tables: {notes: {keys: 'note:{body}'}}"))
	require.NoError(t, err)
	var db source.Database
	if server.Engine == origin.Postgres {
		db, err = postgres.Open(file)
	} else {
		db, err = mysql.Open(file)
	}
	require.NoError(t, err)
	defer db.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = db.Inspect(ctx)
	require.NoError(t, err)

	migrate := sync.OnceValue(func() error {
		_, err := d.ExecContext(ctx, "ALTER TABLE notes ADD stars int")
		return err
	})
	require.ErrorIs(t, db.Scan(ctx, file.Tables[0], func(mapping.Row) error { return migrate() }), source.ErrGaveWay)
	require.NoError(t, migrate())
}
