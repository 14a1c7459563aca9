/* Chooses the commit that the working tree is compared with. */
#pragma once

/*
 * The hash of the commit `name`, which is fetched from origin if need be. With no name it is where
 * the work in hand began: where HEAD left the main branch, or on that branch the last commit whose
 * files are not those of the working tree. Fails if there is none.
 */
char *base_choose(const char *name);
