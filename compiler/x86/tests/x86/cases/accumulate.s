; AVX-512
    0  vxorps xmm1, xmm0, xmm0
    4  vxorps xmm0, xmm0, xmm0
    8  mov eax, 0x0
    e  jmp 0x3a
   10  nop dword ptr [rax+rax]
   18  nop dword ptr [rax+rax]
   20  vpbroadcastd zmm2, [rdi+rax*4]
   27  vfmadd231ps zmm0, zmm2, [rsi+rax*4]
   2e  vfnmadd231ps zmm1, zmm2, [rsi+rax*4+0x100]
   36  lea rax, [rax+0x1]
   3a  cmp rax, rdx
   3d  jl 0x20
   3f  vmovups [rdi], zmm0
   45  vmovups [rsi], zmm1
   4b  vzeroupper
   4e  ret

; AVX2
    0  vxorps xmm1, xmm0, xmm0
    4  vxorps xmm0, xmm0, xmm0
    8  mov eax, 0x0
    e  jmp 0x3a
   10  nop dword ptr [rax+rax]
   18  nop dword ptr [rax+rax]
   20  vpbroadcastd ymm2, [rdi+rax*4]
   26  vfmadd231ps ymm0, ymm2, [rsi+rax*4]
   2c  vfnmadd231ps ymm1, ymm2, [rsi+rax*4+0x100]
   36  lea rax, [rax+0x1]
   3a  cmp rax, rdx
   3d  jl 0x20
   3f  vmovups [rdi], ymm0
   43  vmovups [rsi], ymm1
   47  vzeroupper
   4a  ret
