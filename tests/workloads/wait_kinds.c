// SPDX-License-Identifier: GPL-2.0-only
/*
 * wait_kinds [DEVICE]: waits in many ways, each in a function of its own, while a sibling spins.
 * It prints how long each took. DEVICE is a slow block device.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "workload.h"

#define DELAY (60 * MSEC)
#define BLOCK 4096

static char buffer[BLOCK] __attribute__((aligned(BLOCK)));
static const struct timespec delay = { 0, DELAY };
static const char *device;
static int ends[2];
static sem_t semaphore;
static atomic_bool done;

/* A slow machine may need longer than DELAY to bring the main thread to its wait. */
static void let_main_thread_wait(void)
{
	char path[64], state = 'R';

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", getpid());
	while (state == 'R') {
		FILE *file = fopen(path, "re");

		must(file && fscanf(file, "%*d %*s %c", &state) == 1);
		fclose(file);
		nap(MSEC);
	}
	nap(DELAY);
}

static void *act(void *action)
{
	let_main_thread_wait();
	((void (*)(void))action)();
	return NULL;
}

static void later(void (*action)(void))
{
	pthread_detach(start_thread(act, action));
}

static void feed(void)
{
	must(write(ends[1], &(uint64_t){ 1 }, 8) == 8);
}

static void drain(void)
{
	must(read(ends[0], buffer, 8) == 8);
}

static void post(void)
{
	sem_post(&semaphore);
}

static void unlock(void)
{
	flock(ends[1], LOCK_UN);
}

static void open_fifo(void)
{
	must(open("fifo", O_WRONLY) >= 0);
}

static void ignore(int signal)
{
}

static sigset_t mask_alarm(int how)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(how, &alarm, NULL);
	return alarm;
}

static void set_alarm(int how)
{
	sigset_t alarm = mask_alarm(how);

	ends[0] = signalfd(-1, &alarm, 0);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 3 * DELAY / USEC }, NULL);
}

/* Submits one read, and waits for it or for DELAY, whichever @timeout says. */
HELPER void read_by_ring(int fd, bool timeout)
{
	struct io_uring_getevents_arg limit = { .ts = timeout ? (uintptr_t)&delay : 0 };
	struct io_uring_params params = {};
	int ring = syscall(SYS_io_uring_setup, 1, &params);
	char *queue =
		mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = mmap(NULL, sizeof(*entry), PROT_READ | PROT_WRITE, MAP_SHARED,
					  ring, IORING_OFF_SQES);

	must(queue != MAP_FAILED && entry != MAP_FAILED);
	*entry = (struct io_uring_sqe){
		.opcode = IORING_OP_READ, .fd = fd, .addr = (uintptr_t)buffer, .len = BLOCK
	};
	atomic_store((atomic_uint *)(queue + params.sq_off.tail), 1);
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
		     &limit, sizeof(limit)) == 1);
}

NAMED void sleep_nanosleep(void)
{
	nap(DELAY);
}

NAMED void sleep_futex_timeout(void)
{
	uint64_t end = now() + DELAY;

	must(sem_clockwait(&semaphore, CLOCK_MONOTONIC,
			   &(struct timespec){ end / SEC, end % SEC }));
}

NAMED void sleep_semop_timeout(void)
{
	int set = semget(IPC_PRIVATE, 1, 0600);

	must(semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1, &delay) && errno == EAGAIN);
	semctl(set, 0, IPC_RMID);
}

NAMED void sleep_timerfd(void)
{
	ends[0] = timerfd_create(CLOCK_MONOTONIC, 0);
	timerfd_settime(ends[0], 0, &(struct itimerspec){ .it_value.tv_nsec = 3 * DELAY }, NULL);
	drain();
}

NAMED void sleep_signalfd(void)
{
	set_alarm(SIG_BLOCK);
	must(read(ends[0], buffer, BLOCK) > 0);
}

NAMED void lock_futex_posted_in_time(void)
{
	later(post);
	must(!sem_clockwait(&semaphore, CLOCK_MONOTONIC,
			    &(struct timespec){ now() / SEC + 600, 0 }));
}

NAMED void lock_futex_interrupted_by_a_timer(void)
{
	set_alarm(SIG_UNBLOCK);
	must(sem_wait(&semaphore) && errno == EINTR);
}

NAMED void lock_flock(void)
{
	for (int i = 0; i < 2; i++)
		ends[i] = open("lock", O_CREAT | O_RDWR, 0600);
	must(!flock(ends[1], LOCK_EX));
	later(unlock);
	must(!flock(ends[0], LOCK_EX));
}

NAMED void pipe_readv(void)
{
	must(!pipe(ends));
	later(feed);
	must(readv(ends[0], &(struct iovec){ buffer, 8 }, 1) == 8);
}

NAMED void pipe_fifo_open(void)
{
	must(!mkfifo("fifo", 0600));
	later(open_fifo);
	must(open("fifo", O_RDONLY) >= 0 && !unlink("fifo"));
}

NAMED void pipe_eventfd_read(void)
{
	ends[0] = ends[1] = eventfd(0, 0);
	later(feed);
	drain();
}

NAMED void pipe_eventfd_write(void)
{
	ends[0] = ends[1] = eventfd(0, 0);
	must(!eventfd_write(ends[1], UINT64_MAX - 1));
	later(drain);
	feed();
}

NAMED void pipe_ring(void)
{
	must(!pipe(ends));
	later(feed);
	read_by_ring(ends[0], false);
}

NAMED void net_read(void)
{
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	later(feed);
	drain();
}

NAMED void net_timeout(void)
{
	struct timeval limit = { 0, DELAY / USEC };

	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	must(recv(ends[0], buffer, 1, 0) < 0);
}

NAMED void net_ring(void)
{
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	later(feed);
	read_by_ring(ends[0], false);
}

NAMED void poll_ring_timeout(void)
{
	must(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	read_by_ring(ends[0], true);
}

NAMED void poll_epoll(void)
{
	must(!epoll_wait(epoll_create1(0), &(struct epoll_event){}, 1, DELAY / MSEC));
}

NAMED void child_wait(void)
{
	pid_t child = fork();

	if (!child) {
		nap(3 * DELAY);
		_exit(0);
	}
	must(waitpid(child, NULL, 0) == child);
}

NAMED void io_device_read(void)
{
	must(read(open(device, O_RDONLY | O_DIRECT), buffer, BLOCK) == BLOCK);
}

NAMED void io_device_ring(void)
{
	read_by_ring(open(device, O_RDONLY | O_DIRECT), false);
}

NAMED void io_device_fault(void)
{
	volatile char *page = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED, open(device, O_RDONLY), 0);

	must(page != MAP_FAILED);
	buffer[0] = *page;
}

/* Interrupts then find a thread of the target on the waiter's CPU. */
NAMED void *bystander(void *unused)
{
	while (!done)
		stay_busy();
	return NULL;
}

int main(int argc, char **argv)
{
#define WAY(function)               \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*wait)(void);
	} ways[] = {
		WAY(sleep_nanosleep),
		WAY(sleep_futex_timeout),
		WAY(sleep_semop_timeout),
		WAY(sleep_timerfd),
		WAY(sleep_signalfd),
		WAY(lock_futex_posted_in_time),
		WAY(lock_futex_interrupted_by_a_timer),
		WAY(lock_flock),
		WAY(pipe_readv),
		WAY(pipe_fifo_open),
		WAY(pipe_eventfd_read),
		WAY(pipe_eventfd_write),
		WAY(pipe_ring),
		WAY(net_read),
		WAY(net_timeout),
		WAY(net_ring),
		WAY(poll_ring_timeout),
		WAY(poll_epoll),
		WAY(child_wait),
		WAY(io_device_read),
		WAY(io_device_ring),
		WAY(io_device_fault),
	};
	cpu_set_t allowed = allowed_cpus();
	pthread_t spinner;

	device = argv[1];
	sem_init(&semaphore, 0, 0);
	pin(0, &allowed, 0);
	mask_alarm(SIG_BLOCK); /* so that only the main thread ever takes it */
	spinner = start_thread(bystander, NULL);
	for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++) {
		uint64_t start = now();

		if (!device && strstr(ways[i].name, "device"))
			continue;
		ways[i].wait();
		printf("{\"%s\": %" PRIu64 "}\n", ways[i].name, now() - start);
		fflush(stdout);
	}
	done = true;
	pthread_join(spinner, NULL);
	return 0;
}
