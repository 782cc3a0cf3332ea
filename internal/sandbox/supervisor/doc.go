// Package supervisor is the process that owns one sandbox: its machine, its
// share, its gateway and its receipt. There is no central daemon.
//
// Its starter gives it a Spec over a socket, the lifeline, and gets Ready and
// later an Ending. The sandbox ends when the lifeline closes, unless it is
// detached. Any process of the same user can make a Request on the socket in
// the sandbox's folder. Nothing that the guest says is believed.
//
// # States
//
// A supervisor lasts as long as the process. An instance is one machine and the
// parts that serve it, and a restore replaces it. One goroutine, that of
// supervise, goes through the states:
//
//		starting ──> running <──> in a task
//		   │            │             │
//		   └────────> ending <────────┘
//		                │
//		             finished
//
//	  - Starting (open) holds the folder's lock, and has no socket yet.
//	  - Running (run) waits for a task, or for a reason to end. Requests that change
//	    no machine are served beside it, each by a goroutine of its own.
//	  - A task (do) is a snapshot, a turn's too, a fork, a restore, a save or a new lease. There is
//	    one at a time. One that fails leaves the sandbox running as it was. A lease
//	    lapses only between tasks, since the next may renew it.
//	  - Ending (finish) lets the guest send its writes or shut down, kills the machine,
//	    closes the parts, and removes or releases the folder. The record is stored once more at most.
//	  - Finished has an Ending, which all who asked for it get before the process exits.
//
// # Waits
//
// Every reason to end goes to requestStop, in any state: a Stop, the time limit, the
// command's end, the lifeline, a signal, a part that fails, a guest that is silent.
// The first says how the sandbox ended. A task then has a moment more, and is interrupted.
// Any request that kills, first or not, ends the machine at once.
//
// That is what frees every other wait: killing a machine closes its three streams, and
// the parts are closed only afterwards. So a guest that stops reading holds up nothing.
// Until then a request has a deadline (see patience), unless it lasts as long as a program
// in the guest likes. Those, and streams, are bounded by the ping of endWhenSilent.
//
// # Locks
//
// They are taken in this order:
//
//  1. supervisor.stoppers, read-locked by a request that must be answered before the process exits
//  2. supervisor.swapping, held while a restore replaces the instance
//  3. session.drawing, which a slow client can hold
//  4. turns.mu, held while the share takes a mark
//  5. supervisor.mu, for the record and the state
//  6. ports.mu, or session.mu
//
// The last two are never held while waiting for the guest or a client, and a Stop takes
// neither swapping nor drawing. Only run's goroutine sets supervisor.current, so it reads that with no lock.
package supervisor
