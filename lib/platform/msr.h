/*
 * The addresses of MSRs, under the names of Intel's SDM vol. 4 and of AMD's APM vol. 2, appendix A,
 * and PPRs. emu/ defines its own, so that a mistake in one shows up against the other.
 */
#pragma once

/* The processor, on both vendors. */
#define MSR_IA32_TIME_STAMP_COUNTER 0x10
#define MSR_IA32_APIC_BASE          0x1b
#define MSR_IA32_TSC_ADJUST         0x3b
#define MSR_IA32_SPEC_CTRL          0x48
#define MSR_IA32_BIOS_SIGN_ID       0x8b /* the microcode's revision */
#define MSR_IA32_SYSENTER_CS        0x174
#define MSR_IA32_SYSENTER_EIP       0x176
#define MSR_IA32_MCG_CAP            0x179
#define MSR_IA32_MTRR_PHYSBASE0     0x200
#define MSR_IA32_MTRR_DEF_TYPE      0x2ff
#define MSR_IA32_MC_STATUS(bank)    (0x401 + 4 * (bank))
#define MSR_IA32_TSC_DEADLINE       0x6e0
#define MSR_IA32_X2APIC(offset)     (0x800 + (offset) / 16) /* of an offset in the xAPIC's page */
#define MSR_IA32_EFER               0xc0000080
#define MSR_IA32_STAR               0xc0000081
#define MSR_IA32_LSTAR              0xc0000082
#define MSR_IA32_FMASK              0xc0000084
#define MSR_IA32_FS_BASE            0xc0000100 /* GS's follows */
#define MSR_IA32_KERNEL_GS_BASE     0xc0000102
#define MSR_IA32_TSC_AUX            0xc0000103

/* Intel's switches. */
#define MSR_IA32_UMWAIT_CONTROL  0xe1
#define MSR_TSX_FORCE_ABORT      0x10f
#define MSR_IA32_TSX_CTRL        0x122
#define MSR_MISC_FEATURE_ENABLES 0x140
#define MSR_IA32_MISC_ENABLE     0x1a0
#define MSR_MISC_FEATURE_CONTROL 0x1a4 /* the prefetchers */

/* Intel's PMU. The registers of further counters follow those of counter 0. */
#define MSR_IA32_PMC0                 0xc1
#define MSR_IA32_PERFEVTSEL0          0x186
#define MSR_IA32_DEBUGCTL             0x1d9
#define MSR_IA32_FIXED_CTR0           0x309
#define MSR_IA32_PERF_CAPABILITIES    0x345
#define MSR_IA32_FIXED_CTR_CTRL       0x38d
#define MSR_IA32_PERF_GLOBAL_STATUS   0x38e
#define MSR_IA32_PERF_GLOBAL_CTRL     0x38f
#define MSR_IA32_PERF_GLOBAL_OVF_CTRL 0x390
#define MSR_IA32_PERF_GLOBAL_INUSE    0x392
#define MSR_IA32_PEBS_ENABLE          0x3f1
#define MSR_IA32_A_PMC0               0x4c1 /* takes writes of the full width */

/* From version 6 on, each counter also has a group of registers: 32 general, then the fixed. */
#define MSR_IA32_PMC_GP0_CTR   0x1900
#define MSR_IA32_PMC_GP0_CFG_A 0x1901
#define MSR_IA32_PMC_FX0_CTR   0x1980
#define MSR_IA32_PMC_STRIDE    4

/* Intel's last branch records: the model-specific kind, then the architectural one. */
#define MSR_LBR_SELECT                0x1c8
#define MSR_LASTBRANCH_TOS            0x1c9
#define MSR_ATOM_LASTBRANCH_0_FROM_IP 0x40
#define MSR_ATOM_LASTBRANCH_0_TO_IP   0x60
#define MSR_LASTBRANCH_0_FROM_IP      0x680
#define MSR_LASTBRANCH_0_TO_IP        0x6c0
#define MSR_LBR_INFO_0                0xdc0
#define MSR_IA32_LBR_0_INFO           0x1200
#define MSR_IA32_LBR_CTL              0x14ce
#define MSR_IA32_LBR_DEPTH            0x14cf
#define MSR_IA32_LBR_0_FROM_IP        0x1500
#define MSR_IA32_LBR_0_TO_IP          0x1600

/* Registers that count by themselves. */
#define MSR_SMI_COUNT           0x34
#define MSR_IA32_MPERF          0xe7
#define MSR_IA32_APERF          0xe8
#define MSR_RAPL_POWER_UNIT     0x606
#define MSR_PKG_ENERGY_STATUS   0x611
#define MSR_AMD_RAPL_PWR_UNIT   0xc0010299
#define MSR_AMD_PKG_ENERGY_STAT 0xc001029b

/* AMD's switches and memory types. */
#define MSR_AMD_PREFETCH_CONTROL 0xc0000108
#define MSR_AMD_SYSCFG           0xc0010010
#define MSR_AMD_HWCR             0xc0010015
#define MSR_AMD_IORR_BASE0       0xc0010016
#define MSR_AMD_TOP_MEM2         0xc001001d
#define MSR_AMD_VIRT_SPEC_CTRL   0xc001011f
#define MSR_AMD_DE_CFG           0xc0011029

/* AMD's PMU: the four legacy counters, the core extension's pairs, and PerfMonV2. */
#define MSR_AMD_PERF_LEGACY_CTL0            0xc0010000
#define MSR_AMD_PERF_LEGACY_CTR0            0xc0010004
#define MSR_AMD_PERF_CTL0                   0xc0010200
#define MSR_AMD_PERF_CTR0                   0xc0010201
#define MSR_AMD_PERF_STRIDE                 2
#define MSR_AMD_PERF_CNTR_GLOBAL_STATUS     0xc0000300
#define MSR_AMD_PERF_CNTR_GLOBAL_CTL        0xc0000301
#define MSR_AMD_PERF_CNTR_GLOBAL_STATUS_CLR 0xc0000302
#define MSR_AMD_PERF_CNTR_GLOBAL_STATUS_SET 0xc0000303

/* AMD's last branch records, LbrExtV2. */
#define MSR_AMD_LBR_SELECT   0xc000010e
#define MSR_AMD_DBG_EXTN_CFG 0xc000010f
#define MSR_AMD_LBR_FROM_IP0 0xc0010300 /* each is followed by its target */
