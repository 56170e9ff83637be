    0  push rbx
    1  mov rax, rsp
    4  and rsp, 0xffffffffffffffc0
    8  sub rsp, 0x40
    c  mov [rsp], rax
   10  movzx eax, byte ptr [rdi]
   14  add dword ptr [rdi+rax*4], 0x1
   18  mov rax, rsi
   1b  lock xadd [rdi], eax
   1f  mov rbx, rsi
   22  mov rdi, rax
   25  mov rsi, rdx
   28  call 0x40
   2d  cmp eax, 0xa
   30  cmovb ebx, eax
   33  mov rax, rbx
   36  mov rsp, [rsp]
   3a  pop rbx
   3b  vzeroupper
   3e  ret
   3f  int3
   40  mov rax, rdi
   43  sar eax, 0x1f
   46  mov rcx, rax
   49  mov rax, rdi
   4c  mov rdx, rcx
   4f  idiv esi
   51  mov rax, rdx
   54  vzeroupper
   57  ret
