/* Restartable sequences: code that is abandoned if its thread is preempted or signalled in it. */
#include "linux/process/process.h"

#define RSEQ_BYTES           32
#define RSEQ_FLAG_UNREGISTER 1
#define RSEQ_SEQUENCE_OFFSET 8 /* after two CPU numbers */

SYSCALL(rseq, uint64_t rseq_vaddr, uint32_t size_bytes, int flags)
{
    bool ends = flags == RSEQ_FLAG_UNREGISTER;

    if ((flags && !ends) || size_bytes != RSEQ_BYTES || rseq_vaddr % RSEQ_BYTES)
        return -EINVAL;
    /* A thread has one area at a time. */
    if ((ends || task->rseq_vaddr) && task->rseq_vaddr != rseq_vaddr)
        return -EINVAL;
    if (!ends && task->rseq_vaddr)
        return -EBUSY;
    if (put_user(task, rseq_vaddr, (int32_t[]){ 0, -ends }, 2 * sizeof(int32_t)))
        return -EFAULT;
    task->rseq_vaddr = ends ? 0 : rseq_vaddr;
    return 0;
}

void rseq_interrupt(struct task *task)
{
    uint64_t *rip = &task->thread.registers->rip, at = task->rseq_vaddr + RSEQ_SEQUENCE_OFFSET,
             vaddr;
    struct {
        uint64_t version_and_flags, start_vaddr, size_bytes, abort_vaddr;
    } sequence;

    if (!task->rseq_vaddr || get_user(task, &vaddr, at, sizeof(vaddr)) || !vaddr)
        return;
    if (get_user(task, &sequence, vaddr, sizeof(sequence)) ||
        sequence.abort_vaddr >= SPACE_END_VADDR || put_user(task, at, NULL, sizeof(vaddr))) {
        task->rseq_vaddr = 0;
        force_signal(task, (struct siginfo){ SIGSEGV, .code = SI_KERNEL });
    } else if (*rip - sequence.start_vaddr < sequence.size_bytes) {
        *rip = sequence.abort_vaddr;
    }
}
