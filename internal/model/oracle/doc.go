// Package oracle holds Remit's requests, and the test servers' replies, against the
// providers' own SDKs. It is a module of its own, so that the program does not build them.
package oracle
