// SPDX-License-Identifier: GPL-2.0-or-later
/* Shapes.callOut, without the JDK's headers: a JNIEnv is a table of functions in a fixed order. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141
};

typedef void *find_method(void ***env, void *class, const char *name, const char *signature);
typedef void call_method(void ***env, void *class, void *method, ...);

void Java_Shapes_callOut(void ***env, void *class);

void Java_Shapes_callOut(void ***env, void *class)
{
	void *method =
		((find_method *)(*env)[GET_STATIC_METHOD_ID])(env, class, "calledBack", "()V");

	((call_method *)(*env)[CALL_STATIC_VOID_METHOD])(env, class, method);
	/* It keeps its frame. */
	__asm__ volatile("");
}
