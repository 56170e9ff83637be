; AVX-512
    0  mov eax, 0x0
    6  vxorps xmm0, xmm0, xmm0
    a  vxorps xmm1, xmm0, xmm0
    e  nop dword ptr [rax+rax]
   16  nop dword ptr [rax+rax]
   1e  nop
   20  cmp rax, rdx
   23  jge 0x41
   25  vpbroadcastd zmm2, [rdi+rax*4]
   2c  vfmadd231ps zmm0, zmm2, [rsi+rax*4]
   33  vfnmadd231ps zmm1, zmm2, [rsi+rax*4+0x100]
   3b  lea rax, [rax+0x1]
   3f  jmp 0x20
   41  vmovups [rdi], zmm0
   47  vmovups [rsi], zmm1
   4d  vzeroupper
   50  ret

; AVX2
    0  mov eax, 0x0
    6  vxorps xmm0, xmm0, xmm0
    a  vxorps xmm1, xmm0, xmm0
    e  nop dword ptr [rax+rax]
   16  nop dword ptr [rax+rax]
   1e  nop
   20  cmp rax, rdx
   23  jge 0x41
   25  vpbroadcastd ymm2, [rdi+rax*4]
   2b  vfmadd231ps ymm0, ymm2, [rsi+rax*4]
   31  vfnmadd231ps ymm1, ymm2, [rsi+rax*4+0x100]
   3b  lea rax, [rax+0x1]
   3f  jmp 0x20
   41  vmovups [rdi], ymm0
   45  vmovups [rsi], ymm1
   49  vzeroupper
   4c  ret
