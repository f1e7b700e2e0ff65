package mysql

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// An offset has the number of a log file in its high half, and a byte of that file in its low
// half. A position's Stamp is the second at which the file was made, since RESET MASTER
// starts the numbers again.

func offsetAt(file string, place uint64) uint64 {
	number, _ := strconv.ParseUint(strings.TrimPrefix(path.Ext(file), "."), 10, 32) // the server has named it
	return number<<32 | place&0xffffffff
}

func parseOffset(file, place string) uint64 {
	n, _ := strconv.ParseUint(place, 10, 64) // the server has printed it
	return offsetAt(file, n)
}

// status returns the log's last file, its size, and the databases that are and are not logged.
func (db *Database) status(ctx context.Context, s *server) ([]string, error) {
	query := "SHOW MASTER STATUS"
	if order, _ := gomysql.CompareServerVersions(s.version, "8.2.0"); order >= 0 && !s.mariaDB {
		query = "SHOW BINARY LOG STATUS"
	}
	rows, err := db.rows(ctx, query)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("the server keeps no binary log")
	}
	return rows[0], nil
}

// end returns the offset up to which the log is written.
func (db *Database) end(ctx context.Context) (uint64, error) {
	status, err := db.status(ctx, db.server.Load())
	if err != nil {
		return 0, err
	}
	return parseOffset(status[0], status[1]), nil
}

// committed returns the offset before which every transaction is visible. Only MariaDB has it.
func (db *Database) committed(ctx context.Context) (uint64, error) {
	status, err := db.named(ctx, `SHOW STATUS LIKE 'binlog\_snapshot\_%'`)
	return parseOffset(status["binlog_snapshot_file"], status["binlog_snapshot_position"]), err
}

// Visible asks MariaDB how far it has committed, and MySQL whether it has executed the commits.
// So a commit is an offset inside the transaction for the one, and a GTID for the other.
func (db *Database) Visible(ctx context.Context, commits []source.Commit) (visible bool, err error) {
	if db.server.Load().mariaDB {
		committed, err := db.committed(ctx)
		return committed >= commits[len(commits)-1].Number, err
	}
	var set []byte
	for i, c := range commits {
		if i == 0 || c.Origin != commits[i-1].Origin {
			set = append(append(set, ','), c.Origin...)
		}
		set = fmt.Appendf(set, ":%d", c.Number)
	}
	err = db.pool.QueryRowContext(ctx, "SELECT GTID_SUBSET(?, @@GLOBAL.gtid_executed)", string(set[1:])).Scan(&visible)
	return visible, err
}

// Start begins after the last transaction that is visible.
func (db *Database) Start(ctx context.Context) (stream source.Stream, from source.Position, err error) {
	if db.server.Load().mariaDB {
		from.Offset, err = db.committed(ctx)
	} else if from.Offset, err = db.end(ctx); err == nil {
		err = db.awaitOwned(ctx)
	}
	if err != nil {
		return nil, from, err
	}
	stream, err = db.Resume(ctx, from)
	return stream, from, err
}

// gtidOwner is the thread that follows each number in gtid_owned.
var gtidOwner = regexp.MustCompile(`#\d+`)

// awaitOwned waits for MySQL's transactions that have been logged, and not yet committed.
func (db *Database) awaitOwned(ctx context.Context) error {
	var owned string
	if err := db.pool.QueryRowContext(ctx, "SELECT @@GLOBAL.gtid_owned").Scan(&owned); err != nil {
		return err
	}
	var commits []source.Commit
	for set := range strings.SplitSeq(gtidOwner.ReplaceAllString(owned, ""), ",") {
		server, parts, _ := strings.Cut(strings.TrimSpace(set), ":")
		origin := server
		for part := range strings.SplitSeq(parts, ":") {
			if number, err := strconv.ParseUint(part, 10, 64); err == nil {
				commits = append(commits, source.Commit{Origin: origin, Number: number})
			} else {
				origin = server + ":" + part // a tag
			}
		}
	}
	return source.AwaitVisible(ctx, db, commits)
}

// Resume goes on in the file that holds the position.
func (db *Database) Resume(ctx context.Context, from source.Position) (source.Stream, error) {
	files, err := db.rows(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(files, func(file []string) bool { return offsetAt(file[0], 0)>>32 == from.Offset>>32 })
	if i < 0 {
		return nil, source.Lost("the binary log's file number %d was purged", from.Offset>>32)
	}
	if parseOffset(files[i][0], files[i][1]) < from.Offset {
		return nil, source.Lost("%s ends before Corral's position, so the database was reset or restored", files[i][0])
	}
	return &stream{db: db, file: files[i][0], from: from}, nil
}
