// Package bench measures the built plugins beside their peers, in one run on one machine.
// "make bench" runs it all, and "make bench BENCH=Audit" a part.
package bench
