package access

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
)

const (
	maxUsers     = 10_000
	maxPatterns  = 20_000 // of all users
	maxName      = 128
	maxPasswords = 100 // of one user
)

// Parse reads an ACL file in Redis's format. The passwords are those of the flags, for the default
// user, and the tables have the commands that a rule may name. An error names the line, and never
// quotes what may be a password.
func Parse(text string, passwords []string, tables ...*commands.Table) (*Users, error) {
	users, patterns := &Users{map[string]*User{}}, 0
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i, line := range lines {
		line = strings.Trim(line, " \t")
		if line == "" || line[0] == '#' {
			continue
		}
		user, err := parseUser(line, tables)
		if err == nil {
			patterns += user.Rights.Patterns()
			err = users.add(user, patterns)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(users.byName) == 0 {
		return nil, errors.New("it names no user; a line looks like: user app on >PASSWORD ~app:* +@all -@dangerous")
	}
	return users, users.settleDefault(passwords)
}

func (us *Users) add(user *User, patterns int) error {
	switch {
	case us.Has(user.Name):
		return fmt.Errorf("the user %q is there twice", user.Name)
	case len(us.byName) == maxUsers:
		return fmt.Errorf("the file is over the limit of %d users", maxUsers)
	case patterns > maxPatterns:
		return fmt.Errorf("the file is over the limit of %d patterns", maxPatterns)
	}
	us.byName[user.Name] = user
	return nil
}

// isInvisible finds what an editor or a web page slips in, and would silently become
// part of a password or a pattern.
func isInvisible(r rune) bool {
	return r != ' ' && r != '\t' && (unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf))
}

func parseUser(line string, tables []*commands.Table) (*User, error) {
	if at := strings.IndexFunc(line, isInvisible); at >= 0 {
		return nil, fmt.Errorf("it has the invisible character %U; save the file as UTF-8, with plain spaces", []rune(line[at:])[0])
	}
	words := strings.Fields(line)
	switch {
	case len(words) < 2 || !strings.EqualFold(words[0], "user"):
		return nil, errors.New("a line must start with the word user and a name, and hold all of that user's rules")
	case len(words[1]) > maxName:
		return nil, fmt.Errorf("a user's name is over the limit of %d bytes", maxName)
	}
	d := draft{User: User{Name: words[1]}}
	d.rights.CheckName = func(name string) error { return checkName(name, tables) }
	for i, rule := range words[2:] {
		if err := d.apply(rule); err != nil {
			return nil, fmt.Errorf("word %d: %w", i+3, err)
		}
	}
	var err error
	d.Rights, err = d.rights.Rights(d.Name)
	return &d.User, err
}

// checkName accepts the commands of Redis that Corral lacks, so that a file written for Redis loads.
func checkName(name string, tables []*commands.Table) error {
	parent, _, isSub := strings.Cut(name, "|")
	for _, table := range tables {
		if table.Find(name) != nil || table.Omits(name) {
			return nil
		}
		if cmd := table.Find(parent); isSub && cmd != nil && cmd.Subs == nil {
			return fmt.Errorf("a rule about the first argument of %s is not supported", parent)
		}
	}
	return fmt.Errorf("there is no command %.40q", name)
}

// A draft is a user whose rules are being read.
type draft struct {
	User
	rights acl.Builder
}

func (d *draft) apply(rule string) error {
	switch word := strings.ToLower(rule); word {
	case "on", "off":
		d.enabled = word == "on"
	case "nopass", "resetpass":
		d.noPassword, d.passwords = word == "nopass", nil
	case "reset":
		*d = draft{User{Name: d.Name}, acl.Builder{CheckName: d.rights.CheckName}}
	case "sanitize-payload", "skip-sanitize-payload", "clearselectors", "alldbs": // about RESTORE, selectors and Valkey's rights to databases, which are not here
	default:
		if strings.IndexByte("><#!", rule[0]) >= 0 {
			return d.changePasswords(rule)
		}
		err := d.rights.Add(rule)
		if errors.Is(err, acl.ErrNoRule) {
			return errors.New("it is not a rule; a password starts with >, and has no quotes around it or spaces in it")
		}
		return err
	}
	return nil
}

func (d *draft) changePasswords(rule string) error {
	password, err := parsePassword(rule)
	known := slices.Index(d.passwords, password)
	switch removes := rule[0] == '<' || rule[0] == '!'; {
	case err != nil:
		return err
	case removes && known < 0:
		return errors.New("it removes a password that the user does not have")
	case removes:
		d.passwords = slices.Delete(d.passwords, known, known+1)
	case len(d.passwords) == maxPasswords:
		return fmt.Errorf("the user is over the limit of %d passwords", maxPasswords)
	case known < 0:
		d.noPassword, d.passwords = false, append(d.passwords, password)
	}
	return nil
}

func parsePassword(rule string) (digest, error) {
	if rule == ">" {
		return digest{}, errors.New("the password after > is empty")
	}
	if rule[0] == '>' || rule[0] == '<' {
		return sha256.Sum256([]byte(rule[1:])), nil
	}
	sum, err := hex.DecodeString(rule[1:])
	if err != nil || len(sum) != sha256.Size {
		return digest{}, errors.New("a password's SHA-256 must have 64 hex digits, and a comment must have a line of its own")
	}
	return digest(sum), nil
}
