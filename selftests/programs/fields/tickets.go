// SPDX-License-Identifier: GPL-2.0-only

// Go's structures and strings, in memory and in registers. The output is as in show.h.
package main

import "fmt"

type Seat struct {
	Row    int16
	Number uint8
}

type Ticket struct {
	ID     int64
	Holder string
	Seat   Seat
	Prices [3]int32
	Next   *Ticket
}

var sold = 12

func show(source string, value any) {
	fmt.Printf("main.check\t%s\t%#v\n", source, value)
}

//go:noinline
func check(ticket *Ticket, gate string, seat Seat) {
	show("ticket.ID", ticket.ID)
	show("ticket.Holder", ticket.Holder)
	show("ticket.Seat.Row", ticket.Seat.Row)
	show("ticket.Prices[2]", ticket.Prices[2])
	show("ticket->Next->Holder", ticket.Next.Holder)
	show("gate", gate)
	show("seat.Number", int(seat.Number))
	show("sold", sold)
}

func main() {
	names := "AdaGrace"
	second := Ticket{Holder: names[3:]}

	sold++
	check(&Ticket{-5, names[:3], Seat{-2, 9}, [3]int32{1, 2, -30}, &second}, "north", Seat{4, 200})
}
