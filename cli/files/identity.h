/* Included only when a compiler cache asks for the preprocessor's output. The mention of __TIME__
   makes it ask every time, and so see a change of Clang or of relvt. */
#ifndef __ASSEMBLER__
#pragma clang system_header
#ident RELVT_IDENTITY
#else
.ident RELVT_IDENTITY
#endif
