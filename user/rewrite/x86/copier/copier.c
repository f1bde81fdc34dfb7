// SPDX-License-Identifier: LGPL-2.1-or-later
/* Take one function through the stages, and answer what its passes ask. */
#include "rewrite/x86/copier/prefilter.h"
#include "rewrite/x86/copier/session.h"

bool rewrite_allows(struct rewrite *rewrite,
		    const struct instruction *instruction)
{
	const struct session *session = session_of(rewrite);
	struct copier_host *host = session->job->host;

	return host->allows(host, instruction->address - rewrite->bias,
			    session->fates[instruction->origin].callee);
}

static struct fate *fate_of(struct rewrite *rewrite,
			    const struct instruction *instruction)
{
	struct session *session = session_of(rewrite);

	return &session->fates[instruction->origin];
}

bool rewrite_claim(struct rewrite *rewrite,
		   const struct instruction *instruction)
{
	if (!rewrite_allows(rewrite, instruction))
		return false;
	fate_of(rewrite, instruction)->is_site = true;
	return true;
}

/*
 * Its debug information must not decide how it computes. It is also slow to load,
 * and is on every machine that has Valgrind.
 */
static bool is_surely_c_library(const struct rewrite *rewrite)
{
	return (rewrite->function->flags &
		(FUNCTION_C_LIBRARY | FUNCTION_UNTOLD)) == FUNCTION_C_LIBRARY;
}

void rewrite_guess(struct rewrite *rewrite,
		   const struct instruction *instruction, enum guess guess)
{
	/* Tests compare these with the platform's own. */
	if (rewrite->routine.pass && is_surely_c_library(rewrite))
		return;
	if (instruction)
		fate_of(rewrite, instruction)->guesses |= BIT(guess);
	else
		session_of(rewrite)->guesses |= BIT(guess);
}

void rewrite_note_product(struct rewrite *rewrite,
			  const struct instruction *sum,
			  const struct instruction *product)
{
	fate_of(rewrite, sum)->product = product->address - rewrite->bias;
}

void rewrite_note_callee(struct rewrite *rewrite,
			 const struct instruction *instruction,
			 const char *name)
{
	fate_of(rewrite, instruction)->callee = name;
}

displaced_list *rewrite_displaced(const struct rewrite *rewrite)
{
	return session_of(rewrite)->job->displaced;
}

void rewrite_note_displaced(struct rewrite *rewrite,
			    const struct instruction *at,
			    struct displaced number)
{
	struct session *session = session_of(rewrite);
	const uint32_t *labels = rewrite->code->labels.items;

	/* It also starts any before it that have been left without code. */
	for (uint32_t origin = at->origin + 1;
	     origin-- && instruction_at(rewrite, labels[origin]) == at;) {
		number.original = original_offset(session, origin);
		if (array_append(session->job->displaced, number))
			session->error = -ENOMEM;
	}
}

const struct code *rewrite_original(const struct rewrite *rewrite)
{
	return &session_of(rewrite)->original;
}

/* Tell the host of them, and give their number. */
static unsigned int report_sites(struct session *session)
{
	const struct code *code = &session->original;
	struct copier_host *host = session->job->host;
	unsigned int count = 0;

	for (size_t i = 0; i < code->instructions.count; i++)
		if (!session->fates[i].is_site)
			session->guesses |= session->fates[i].guesses;
	for (size_t i = 0; i < code->instructions.count; i++) {
		const struct fate *fate = &session->fates[i];
		struct changed_site site = {
			code->instructions.items[i].address -
				session->rewrite.bias,
			fate->product, fate->guesses | session->guesses,
			fate->callee
		};

		if (fate->is_site)
			host->changed(host, &site);
		count += fate->is_site;
	}
	return count;
}

int rewrite_refuse(struct rewrite *rewrite, const char *reason)
{
	struct session *session = session_of(rewrite);

	session->refusal = session->refusal ?: reason;
	return -ENOTSUP;
}

void rewrite_notice(struct rewrite *rewrite, const char *text)
{
	struct copier_host *host = session_of(rewrite)->job->host;

	host->notice(host, text);
}

static const uint8_t *read_memory(const struct rewrite *rewrite,
				  const struct operand *operand)
{
	const struct session *session = session_of(rewrite);
	uint64_t address = operand->value - rewrite->bias;
	const struct segment *segment;

	if (operand->kind != OPERAND_MEMORY || operand->index ||
	    operand->segment ||
	    (operand->base && operand->base != ZYDIS_REGISTER_RIP))
		return NULL;
	if (operand->pooled)
		return session->pool.items[operand->value / CONSTANT_SIZE]
			       .bytes +
		       operand->value % CONSTANT_SIZE;
	segment = binary_segment(rewrite->binary, address);
	if (!segment || segment->flags & PF_W)
		return NULL;
	return binary_bytes(rewrite->binary, address, operand->size);
}

static const uint8_t *read_broadcast(const struct rewrite *rewrite,
				     const struct operand *operand)
{
	struct operand element = op_part(*operand, 0, operand->broadcast);
	const uint8_t *bytes = read_memory(rewrite, &element);
	uint8_t *lanes = bytes ? rewrite_calloc(rewrite, operand->size, 1) :
				 NULL;

	for (unsigned int at = 0; lanes && at < operand->size; at++)
		lanes[at] = bytes[at % element.size];
	return lanes;
}

const uint8_t *rewrite_read_constant(const struct rewrite *rewrite,
				     const struct operand *operand)
{
	return operand->broadcast ? read_broadcast(rewrite, operand) :
				    read_memory(rewrite, operand);
}

struct source *rewrite_source(const struct rewrite *rewrite)
{
	struct source **source = session_of(rewrite)->job->source;

	if (!source || is_surely_c_library(rewrite))
		return NULL;
	*source = *source ?: source_open(-1, rewrite->binary->path);
	return *source;
}

uint64_t rewrite_position(const struct rewrite *rewrite,
			  const struct instruction *instruction)
{
	return source_position(rewrite_source(rewrite),
			       instruction->address - rewrite->bias);
}

const struct build *rewrite_build(const struct rewrite *rewrite)
{
	struct session *session = session_of(rewrite);

	if (session->knows_build)
		return &session->build;
	session->knows_build = true;
	session->build.compiler = rewrite->compiler;
	if (session->job->source && !is_surely_c_library(rewrite))
		session->build = build_read(rewrite_source(rewrite),
					    rewrite->binary, rewrite->function);
	return &session->build;
}

const function_list *rewrite_functions(const struct rewrite *rewrite)
{
	return session_of(rewrite)->job->functions;
}

uint64_t rewrite_allocate(struct rewrite *rewrite, size_t size)
{
	struct copier_host *host = session_of(rewrite)->job->host;

	return host->allocate(host, size, false);
}

void *rewrite_calloc(const struct rewrite *rewrite, size_t count, size_t size)
{
	void **slot = array_push(&session_of(rewrite)->memory);

	return slot ? *slot = calloc(count, size) : NULL;
}

void session_free_memory(struct session *session)
{
	array_for_each(memory, &session->memory)
		free(*memory);
	array_free(&session->memory);
}

uint64_t rewrite_kinds(const struct rewrite *rewrite)
{
	const struct pass_list *list = session_of(rewrite)->job->passes;
	uint64_t kinds = 0;

	for (unsigned int i = 0; i < list->count; i++)
		if (pass_reaches(list->passes[i], rewrite->binary,
				 rewrite->function))
			kinds |= list->passes[i]->kinds;
	return kinds;
}

static bool may_apply(const struct session *session, const struct pass *pass)
{
	const struct pass *picker = session->rewrite.routine.pass;

	if (pass->pick)
		return picker && pass->pick == picker->pick;
	if (!pass_reaches(pass, session->rewrite.binary,
			  session->rewrite.function))
		return false;
	array_for_each(instruction, &session->rewrite.code->instructions)
		if (has_kind(instruction, pass->kinds))
			return true;
	return pass->sequences->count || pass->seeks_x87 ||
	       pass->every_function;
}

static int run_passes(struct session *session)
{
	const struct pass_list *list = session->job->passes;
	bool has_evex = false;
	int ret;

	session->rewrite.code = &session->original;
	code_dump(session, NULL);
	array_for_each(instruction, &session->original.instructions)
		has_evex |= is_evex(instruction);
	session->rewrite.has_evex = has_evex && host_has_avx512();
	ret = pass_run(session, &switches_pass);
	if (has_evex && list->before_evex)
		ret = ret ?: pass_run(session, list->before_evex);
	for (unsigned int i = 0; !ret && i < list->count; i++)
		if (may_apply(session, list->passes[i]))
			ret = pass_run(session, list->passes[i]);
	if (has_evex && list->after_evex)
		ret = ret ?: pass_run(session, list->after_evex);
	return ret;
}

/* Text that no table lists may hold padding that throws the decoder off. */
static bool has_nothing_to_change(const struct copier_job *job)
{
	const struct function *function = job->subject.function;

	return !(function->flags & FUNCTION_UNLISTED) && !job->dumps &&
	       !job->subject.routine.pass &&
	       prefilter_rejects(job->passes,
				 binary_bytes(job->subject.binary,
					      function->address,
					      function->size),
				 function->size);
}

int copy_function(const struct copier_job *job, struct copy *copy,
		  const char **refusal)
{
	struct session session = {
		.rewrite = job->subject,
		.job = job,
		.start = job->subject.function->address + job->subject.bias,
	};
	int ret;

	*copy = (struct copy){ 0 };
	*refusal = NULL;
	if (has_nothing_to_change(job))
		return 0;
	/* Finding out may take a search through all of the file's constants. */
	if (job->subject.arithmetic->of[SETTING_FMA] ||
	    job->subject.arithmetic->of[SETTING_CONVERT])
		session.rewrite.compiler =
			rewrite_build(&session.rewrite)->compiler;
	ret = session_decode(&session);
	ret = ret ?: entries_find(&session);
	ret = ret ?: run_passes(&session);
	if (!ret && session.edited.instructions.count && !job->displaced) {
		patches_plan(&session);
		ret = copy_assemble(&session, copy) ?:
						      copy_check(&session, copy);
	}
	patches_dump(&session, copy);
	if (!ret && copy->bytes.count)
		copy->sites = report_sites(&session);
	*refusal = session.refusal;
	code_free(&session.original);
	code_free(&session.edited);
	array_free(&session.pool);
	free(session.fates);
	session_free_memory(&session);
	return ret;
}
