/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The programs here say what a probe must see. A comment "NAME: RULE" names a rule, in which a
 * "@" stands for the line of the comment. For each hit, the program calls saw() with that name
 * and the values of the rule's two fields.
 */
#ifdef __cplusplus
extern "C"
#endif
void saw(const char *name, long first, long second);

/* Only saw.c defines these, and the structure. */
extern struct hidden the_hidden;
extern int exported;
