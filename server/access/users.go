// Package access knows who may log in: the users of the ACL file, or else the one user of the
// password flags. It also remembers who was refused. What a user may do is in commands/acl.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands/acl"
)

// Default is the user of a client that names none.
const Default = "default"

type digest = [sha256.Size]byte

// A User does not change. A file that is read again makes new ones.
type User struct {
	Name   string
	Rights *acl.Rights

	enabled    bool
	noPassword bool
	passwords  []digest
}

// IsOpen reports whether anyone can log in as the user, with any password.
func (u *User) IsOpen() bool { return u.enabled && u.noPassword }

// accepts compares digests, so that the time it takes tells nothing of the passwords.
func (u *User) accepts(password []byte) bool {
	given, matches := sha256.Sum256(password), 0
	for _, want := range u.passwords {
		matches |= subtle.ConstantTimeCompare(given[:], want[:])
	}
	return u.enabled && (u.noPassword || matches == 1)
}

// String returns the user's line for an ACL file, with digests for passwords.
func (u *User) String() string {
	words := []string{"user", u.Name, "off"}
	if u.enabled {
		words[2] = "on"
	}
	if u.noPassword {
		words = append(words, "nopass")
	}
	for _, password := range u.passwords {
		words = append(words, fmt.Sprintf("#%x", password))
	}
	return strings.Join(append(words, u.Rights.Rules()), " ")
}

// Users are all who are known at one time, by name. Default is always among them.
type Users struct{ byName map[string]*User }

// OneUser returns a default user who may do everything, and who needs one of the passwords if there are any.
func OneUser(passwords ...string) *Users {
	user := almightyDefault()
	user.enabled, user.noPassword, user.passwords = true, len(passwords) == 0, digests(passwords)
	return &Users{map[string]*User{Default: user}}
}

func almightyDefault() *User {
	rights, _ := acl.Decode(Default + " ~* &* +@all") // these rules are good
	return &User{Name: Default, Rights: rights}
}

func digests(passwords []string) (all []digest) {
	for _, password := range passwords {
		all = append(all, sha256.Sum256([]byte(password)))
	}
	return all
}

// settleDefault makes one default user of the file's and the flags'. Redis leaves it open to
// all if the file forgets it. Here it is then off, unless the flags give it a password.
func (us *Users) settleDefault(passwords []string) error {
	user, given := us.byName[Default], digests(passwords)
	if user == nil {
		user = almightyDefault()
		user.enabled = len(given) > 0
		us.byName[Default] = user
	}
	switch {
	case len(given) == 0:
	case len(user.passwords) == 0:
		user.noPassword, user.passwords = false, given
	case slices.ContainsFunc(given, func(d digest) bool { return !slices.Contains(user.passwords, d) }):
		return errors.New("the user default has other passwords than --password or --password-file gives: keep them in one place")
	}
	return nil
}

// Enabled returns the user of this name, or nil if there is none or it is off.
func (us *Users) Enabled(name string) *User {
	if user := us.byName[name]; user != nil && user.enabled {
		return user
	}
	return nil
}

// Has reports whether there is a user of this name.
func (us *Users) Has(name string) bool { return us.byName[name] != nil }

// Anonymous returns the user of a client that has not logged in, or nil if it must.
func (us *Users) Anonymous() *User {
	if user := us.byName[Default]; user.IsOpen() {
		return user
	}
	return nil
}

// All returns the users in the order of their names.
func (us *Users) All() []*User {
	return slices.SortedFunc(maps.Values(us.byName), func(a, b *User) int { return strings.Compare(a.Name, b.Name) })
}
