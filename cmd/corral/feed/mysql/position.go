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
	"time"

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

// committed returns the offset before which every transaction is visible, if the file is
// settled. Only MariaDB has it.
func (db *Database) committed(ctx context.Context) (file string, offset uint64, err error) {
	status, err := db.named(ctx, `SHOW STATUS LIKE 'binlog\_snapshot\_%'`)
	file = status["binlog_snapshot_file"]
	return file, parseOffset(file, status["binlog_snapshot_position"]), err
}

// settled reports whether a committed offset also covers the files before its own.
//
// The commit that fills a file starts the next, and moves the offset to the end of that one's
// first checkpoint. Only then does it wait for a semi-synchronous replica, and become visible.
// It is over if the offset has moved on, or if the checkpoint names no earlier file.
func (db *Database) settled(ctx context.Context, file string, offset uint64) (bool, error) {
	events, err := db.rows(ctx, "SHOW BINLOG EVENTS IN ? LIMIT 4", file)
	for _, event := range events {
		if eventType, end, named := event[2], event[4], event[5]; eventType == "Binlog_checkpoint" {
			return offset > parseOffset(file, end) || named == file, nil
		}
	}
	return true, err
}

// Visible asks MariaDB how far it has committed, and MySQL whether it has executed the commits.
// So a commit is an offset inside the transaction for the one, and a GTID for the other.
func (db *Database) Visible(ctx context.Context, commits []source.Commit) (visible bool, err error) {
	if db.server.Load().mariaDB {
		return db.hasCommitted(ctx, commits[len(commits)-1].Number)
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
		from.Offset, err = db.awaitSettled(ctx)
	} else if from.Offset, err = db.end(ctx); err == nil {
		err = db.awaitOwned(ctx)
	}
	if err != nil {
		return nil, from, err
	}
	stream, err = db.Resume(ctx, from)
	return stream, from, err
}

func (db *Database) hasCommitted(ctx context.Context, offset uint64) (bool, error) {
	file, committed, err := db.committed(ctx)
	if err != nil || committed>>32 <= offset>>32 {
		return committed >= offset, err
	}
	return db.settled(ctx, file, committed)
}

// awaitSettled returns MariaDB's committed offset, once that covers the earlier files too.
func (db *Database) awaitSettled(ctx context.Context) (uint64, error) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		file, offset, err := db.committed(ctx)
		if err != nil {
			return 0, err
		}
		if settled, err := db.settled(ctx, file, offset); settled || err != nil {
			return offset, err
		}
	}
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
