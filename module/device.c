// SPDX-License-Identifier: GPL-2.0
/* /dev/pcmalloc: checks callers and their arguments, and passes them on. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "internal.h"

unsigned int pcmalloc_max_slots = PCMALLOC_MAX_SLOTS;
module_param_named(max_slots, pcmalloc_max_slots, uint, 0444);
MODULE_PARM_DESC(max_slots, "Most threads attached at once in one process (1 to 65536)");

union argument {
	u32 flags; /* each of the others starts with it */
	struct pcmalloc_abi_info info;
	struct pcmalloc_attach attach;
	struct pcmalloc_scan scan;
};

static int do_info(struct pcmalloc_context *context, union argument *argument)
{
	argument->info.version = PCMALLOC_ABI_VERSION;
	argument->info.max_slots = pcmalloc_max_slots;
	argument->info.max_ranges = PCMALLOC_MAX_RANGES;
	return 0;
}

static int do_attach(struct pcmalloc_context *context, union argument *argument)
{
	int slot = pcmalloc_slot_attach(context);

	if (slot < 0)
		return slot;
	argument->attach.slot = slot;
	return 0;
}

static int do_scan(struct pcmalloc_context *context, union argument *argument)
{
	return pcmalloc_scan_ranges(u64_to_user_ptr(argument->scan.ranges), argument->scan.count);
}

static const struct command {
	unsigned int number;
	int (*run)(struct pcmalloc_context *context, union argument *argument);
} commands[] = {
	{ PCMALLOC_IOC_INFO, do_info },
	{ PCMALLOC_IOC_ATTACH, do_attach },
	{ PCMALLOC_IOC_SCAN, do_scan },
};

/* The size is no part of a command's identity. */
static const struct command *find_command(unsigned int number)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!((commands[i].number ^ number) & ~IOCSIZE_MASK))
			return &commands[i];
	return NULL;
}

static long device_ioctl(struct file *file, unsigned int number, unsigned long address)
{
	const struct command *command = find_command(number);
	struct pcmalloc_context *context = file->private_data;
	void __user *user = (void __user *)address;
	union argument argument;
	size_t size;
	int error;

	if (context->mm != current->mm)
		return -EPERM;
	if (!command)
		return -ENOTTY;
	size = _IOC_SIZE(command->number);
	if (_IOC_SIZE(number) < size)
		return -EINVAL;
	error = copy_struct_from_user(&argument, size, user, _IOC_SIZE(number));
	if (error)
		return error;
	if (argument.flags)
		return -EINVAL;
	error = command->run(context, &argument);
	if (error)
		return error;
	return copy_to_user(user, &argument, size) ? -EFAULT : 0;
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	return pcmalloc_context_mmap(file->private_data, vma);
}

static int device_open(struct inode *inode, struct file *file)
{
	/* A kernel thread has no address space to serve. */
	if (!current->mm)
		return -EPERM;
	file->private_data = pcmalloc_context_get(current->mm);
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	pcmalloc_context_put(file->private_data);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.mmap = device_mmap,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pcmalloc",
	.fops = &device_operations,
	.mode = 0600,
};

static int __init pcmalloc_init(void)
{
	int error;

	if (!pcmalloc_max_slots || pcmalloc_max_slots > PCMALLOC_MAX_SLOTS) {
		pr_err("pcmalloc: max_slots must be from 1 to %d\n", PCMALLOC_MAX_SLOTS);
		return -EINVAL;
	}
	error = pcmalloc_slots_init();
	if (error)
		return error;
	error = misc_register(&device);
	if (error)
		pcmalloc_slots_exit();
	return error;
}

static void __exit pcmalloc_exit(void)
{
	misc_deregister(&device);
	pcmalloc_slots_exit();
}

module_init(pcmalloc_init);
module_exit(pcmalloc_exit);
MODULE_DESCRIPTION("Per-thread slots and MADV_FREE statistics for pcmalloc");
MODULE_LICENSE("GPL");
